import copy
import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import toft
from toft.sklearn import ToftRegressor


@pytest.fixture(scope="module")
def sales():
    return toft.simulate(300, seed=3).sales


@pytest.fixture(scope="module")
def fitted(sales):
    renamed = sales.rename({"sale_date": "Stamp"})
    regressor = ToftRegressor(trees=False, reading={"column": {"sale_date": "Stamp"}})
    return regressor.fit(renamed.drop("price"), sales["price"])


def test_cross_validation_scores_pandas_and_polars_alike(sales):
    frames = (sales, pd.DataFrame(sales.to_dict(as_series=False), index=range(900, 600, -1)))
    regressor = ToftRegressor(trees=False)
    scores = [cross_val_score(regressor, frame, frame["price"], cv=2, error_score="raise") for frame in frames]
    np.testing.assert_allclose(*scores, rtol=1e-4)
    assert scores[0].min() > 0.6
    assert scores[0].max() < 0.97, "the price among the columns must not leak"


def test_a_regressor_that_has_been_used_can_be_pickled_and_copied(fitted, sales):
    homes = sales.drop("price").head(20)
    values = fitted.predict(homes)
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        np.testing.assert_array_equal(twin.predict(homes), values)


def test_sale_dates_are_valuation_dates(fitted, sales):
    homes = sales.drop("price", "sale_date", "parcel_id").slice(140, 20)
    early, late = (fitted.predict(homes.with_columns(Stamp=day)) for day in (date(2021, 2, 1), date(2023, 11, 1)))
    np.testing.assert_array_equal(early, fitted.model_.value(homes, as_of="2021-02-01")["value"])
    assert np.median(late / early) > 1.05


def test_a_home_with_no_value_gets_the_median_and_a_warning(fitted, sales):
    far = sales.drop("price").head(1).with_columns(latitude=pl.lit(10.0))
    with pytest.warns(UserWarning, match="1 of 1 rows are outside the market"):
        assert fitted.predict(far)[0] == fitted.model_.sales["price"].median()


def test_a_clone_keeps_the_settings_and_is_not_fitted(fitted, sales):
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(sales)


def test_an_array_is_refused():
    with pytest.raises(toft.ToftError, match="must be a pandas or polars frame"):
        ToftRegressor().fit(np.ones((50, 2)), np.ones(50))

"""Clustered, spatial, weighted and absorbed fits, against statsmodels and dense matrices."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy.spatial.distance import cdist

import toft
from toft.numerics.metres import flattened
from toft.numerics.ols import Dependence, Uncertainty, choose_cutoff, dependence, fit_least_squares

FORMULA = "log(price) ~ log(sqft) + noisy"
PEER_FORMULA = "np.log(price) ~ np.log(sqft) + noisy"
NAMES = {"log(sqft)": "np.log(sqft)", "noisy": "noisy"}


@pytest.fixture(scope="module")
def town():
    """500 sales on a 12 km square. A field moves prices, `noisy` is smooth and does not, and the noise is uneven."""
    rng = np.random.default_rng(3)
    points = rng.uniform(0, 12_000, (500, 2))
    root = np.linalg.cholesky(np.exp(-cdist(points, points) / 1500) + 1e-9 * np.eye(500))
    area = rng.lognormal(7.4, 0.3, 500).round()
    weight = rng.integers(1, 6, 500)
    noise = 0.2 * root @ rng.normal(size=500) + rng.normal(0, 0.15 / np.sqrt(weight))
    column, row = (points // 2400).astype(int).T
    return pl.DataFrame(
        {
            "price": np.exp(8 + 0.7 * np.log(area) + noise).round(),
            "sqft": area,
            "noisy": root @ rng.normal(size=500),
            "latitude": 47 + points[:, 1] / 111_200,
            "longitude": -122 + points[:, 0] / 75_800,
            "neighborhood": [f"N{east}{north}" for east, north in zip(column, row, strict=True)],
            "strip": column,
            "batch": rng.integers(12, size=500),
            "trust": weight,
        }
    )


@pytest.mark.parametrize("absorb", [[], ["neighborhood"], ["batch", "neighborhood"]], ids=len)
@pytest.mark.parametrize("weights", [None, "trust"])
@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
def test_fits_are_those_of_statsmodels_with_dummies(town, absorb, weights, errors):
    table = town.to_pandas()
    formula = " + ".join([PEER_FORMULA, *(f"C({name})" for name in absorb)])
    peer = smf.wls(formula, table, weights=table["trust"] if weights else 1.0)
    kinds = {"classical": {}, "hc3": {"cov_type": "HC3"}}
    peer = peer.fit(use_t=True, **kinds.get(errors, {"cov_type": "cluster", "cov_kwds": {"groups": table["strip"]}}))
    options = {"cluster": "strip"} if errors == "cluster" else {"errors": errors}
    fit = toft.regress(town, FORMULA, absorb=absorb, weights=weights, **options)
    for name, theirs in NAMES.items():
        ours = fit.coefficients[name]
        expected = [peer.params[theirs], peer.bse[theirs], peer.pvalues[theirs], *peer.conf_int().loc[theirs]]
        assert [ours.estimate, ours.std_error, ours.p_value, ours.low, ours.high] == pytest.approx(expected, rel=1e-7)
    own = fit.summary.own
    assert [own.r_squared, own.adj_r_squared, own.aic] == pytest.approx(
        [peer.rsquared, peer.rsquared_adj, peer.aic + 2]
    )
    assert fit.summary.overall.p_value == pytest.approx(peer.f_test("np.log(sqft) = 0, noisy = 0").pvalue, rel=1e-5)
    if errors == "classical":
        homes = table.head(20).assign(sqft=2000.0)
        ends = peer.get_prediction(homes, weights=homes["trust"] if weights else 1.0).conf_int(obs=True, alpha=0.1)
        np.testing.assert_allclose(fit.predict(homes)[["low", "high"]], np.exp(ends), rtol=1e-5)


def test_absorbing_changes_no_step_of_the_work(town):
    """Nested levels add nothing, and a column that is constant within levels has no coefficient."""
    options = {"boxcox": True, "select": "aic", "outliers": "cook", "cv": 3, "errors": "classical", "weights": "trust"}
    absorbed = toft.regress(town, "price ~ sqft + noisy + strip", absorb=["strip", "neighborhood"], **options)
    listed = toft.regress(town, "price ~ sqft + noisy + neighborhood", **options)
    assert absorbed.aliased == {"strip": []} and absorbed.absorbed == {"strip": 5, "neighborhood": 25}
    assert absorbed.left_out == listed.left_out and "(Intercept)" not in absorbed.coefficients
    assert absorbed.boxcox_lambda == pytest.approx(listed.boxcox_lambda, abs=1e-5)
    assert vars(absorbed.summary.money) == pytest.approx(vars(listed.summary.money), rel=1e-5)
    assert vars(absorbed.validation["cv"].models["full"]) == pytest.approx(vars(listed.validation["cv"].models["full"]))
    for plot in ("partial_regression", "component_plus_residual"):
        np.testing.assert_allclose(getattr(absorbed, plot)("sqft"), getattr(listed, plot)("sqft"), rtol=1e-3, atol=1e-3)


def test_a_home_needs_absorbed_levels_that_the_sales_connect(town):
    sales = town.with_columns(era=pl.format("{} {}", pl.col("strip") < 2, pl.col("batch") % 2))
    fit = toft.regress(sales, FORMULA, absorb=["neighborhood", "era"])
    homes = pl.DataFrame({"neighborhood": ["N00", "N00", "N99"], "era": ["true 1", "false 1", "true 1"]})
    valued = fit.predict(homes.with_columns(sqft=1500, noisy=0.0))
    assert valued["value"].is_null().to_list() == [False, True, True]
    assert "neighborhood" in valued["flags"][2]


def dense_conley(design, residuals, points, cutoff):
    scores = design * residuals[:, None]
    bread = np.linalg.inv(design.T @ design)
    meat = scores.T @ np.maximum(1 - cdist(points, points) / cutoff, 0) @ scores
    return np.sqrt(np.diag(bread @ meat @ bread) * len(design) / (len(design) - design.shape[1]))


@pytest.mark.parametrize(("most_exact", "slack"), [(5000, 1e-8), (100, 0.005)])
def test_conleys_errors_are_those_of_a_dense_kernel(town, monkeypatch, most_exact, slack):
    monkeypatch.setattr(dependence, "MOST_EXACT", most_exact)
    fit = toft.regress(town, FORMULA, errors="spatial", cutoff=3000)
    design = np.column_stack([np.ones(500), town["sqft"].log(), town["noisy"]])
    points = flattened(town["latitude"].to_numpy(), town["longitude"].to_numpy(), False)
    expected = dense_conley(design, fit.stages.final.fit.residuals, points, 3000)
    assert [one.std_error for one in fit.coefficients.values()] == pytest.approx(expected, rel=slack)


def test_intervals_cover_under_a_spatial_field():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 20_000, (250, 2))
    apart = cdist(points, points)
    root = np.linalg.cholesky(np.exp(-apart / 1500) + 1e-9 * np.eye(250))
    covered = []
    for _ in range(60):
        design = np.column_stack([np.ones(250), root @ rng.normal(size=250), apart[rng.integers(250)]])
        fit = fit_least_squares(design, root @ rng.normal(size=250) + rng.normal(0, 0.5, 250))
        kinds = ["classical", Dependence.nearby(points, choose_cutoff(points, fit))]
        covered.append([Uncertainty.of(fit, kind).table(0.95).p_value[1:] > 0.05 for kind in kinds])
    classical, spatial = np.mean(covered, axis=0)
    assert classical.mean() < 0.8 and spatial.min() >= 0.9


def test_the_cutoff_is_steady_when_rows_are_added_or_shuffled():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 20_000, (3000, 2))
    waves = np.sin(points @ rng.normal(0, 1 / 500, (2, 30)) + rng.uniform(0, 7, 30))
    noise = waves.sum(axis=1) / 8 + rng.normal(size=3000)

    def cutoff(rows):
        return choose_cutoff(points[rows], fit_least_squares(np.ones((len(rows), 1)), noise[rows]))

    cutoffs = [cutoff(np.arange(count)) for count in range(2990, 3001)]
    assert 500 < min(cutoffs) <= max(cutoffs) <= 1.1 * min(cutoffs)
    assert cutoff(rng.permutation(3000)) == cutoffs[-1]


def test_errors_by_place_stand_beside_the_classical_ones_unless_a_kind_is_chosen(town):
    fit = toft.regress(town, FORMULA)
    classical = toft.regress(town, FORMULA, errors="classical")
    spatial = toft.regress(town.reverse(), FORMULA, errors="spatial")
    assert fit.coefficients["noisy"].std_error == classical.coefficients["noisy"].std_error
    assert fit.place_errors.cutoff == spatial.cutoff
    assert fit.place_errors.coefficients["noisy"].high == pytest.approx(spatial.coefficients["noisy"].high)
    assert "Place SE" in fit.tables()[1].columns and classical.place_errors is spatial.place_errors is None

    unmapped = town.drop("latitude", "longitude")
    named = toft.regress(unmapped, FORMULA).to_dict()["place_errors"]
    clustered = toft.regress(unmapped, FORMULA, cluster="neighborhood").coefficients["noisy"]
    assert named["cluster"] == "neighborhood"
    assert named["coefficients"]["noisy"]["std_error"] == pytest.approx(clustered.std_error)
    assert named["coefficients"]["noisy"]["high"] > clustered.high
    assert toft.regress(unmapped.drop("neighborhood"), FORMULA).place_errors is None


def test_an_error_that_rests_on_one_or_two_clusters_is_pointed_out(town):
    unmapped = town.drop("latitude", "longitude").with_columns(lake=pl.col("neighborhood") == "N22")
    assert "lake" not in str(list(toft.regress(unmapped, f"{FORMULA} + lake").place_errors.coefficients))
    assert "errors run small" in toft.regress(unmapped, f"{FORMULA} + lake", cluster="neighborhood").tables()[1].note


@pytest.mark.parametrize("options", [{"cluster": "neighborhood"}, {"errors": "spatial"}], ids=str)
def test_selection_and_the_bootstrap_allow_for_shared_noise(town, options):
    for select in ("pvalue", "bic"):
        assert "noisy" in toft.regress(town, FORMULA, select=select, errors="classical").coefficients
        assert list(toft.regress(town, FORMULA, select=select, **options).summary.terms) == ["log(sqft)"]
    fit = toft.regress(town, FORMULA, bootstrap=200, **options)
    for kind in ("case", "residual"):
        assert fit.bootstrap[kind]["noisy"].std_error == pytest.approx(fit.coefficients["noisy"].std_error, rel=0.3)


def test_concessions_come_off_the_price(town):
    given = town.with_columns(concessions=pl.when(pl.col("batch") < 4).then(20_000))
    given = given.with_columns(pl.col("price") + pl.col("concessions").fill_null(0))
    net = toft.regress(given, FORMULA, errors="classical")
    assert net.frame["price"].equals(town["price"]) and "was taken off" in net.notes[-1]
    assert toft.regress(given, f"{FORMULA} + fill(concessions, 0)").frame["price"].equals(given["price"])
    assert toft.regress(given, FORMULA, ignore="concessions").frame["price"].equals(given["price"])


def test_the_command_takes_the_options_and_leaves_their_columns_out_of_a_dot(run, town, tmp_path):
    town.drop("latitude", "longitude", "strip").with_columns(pl.col("trust").replace(5, 0)).write_csv(
        tmp_path / "s.csv"
    )
    words = "--formula log(price)~. --absorb neighborhood --absorb batch --weights trust --cluster neighborhood"
    found = run("regress", tmp_path / "s.csv", *words.split(), "--json", "-o", tmp_path / "fit.html").json
    assert (list(found["coefficients"]), found["errors"], found["clusters"]) == (["sqft", "noisy"], "cluster", 25)
    assert found["left_out"] == {"with no weight": (town["trust"] == 5).sum()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "strip", "errors": "spatial"}, "two kinds of error"),
        ({"cluster": "I(strip * 0)"}, "makes one cluster"),
        ({"errors": "cluster"}, "kind of standard error"),
        ({"errors": "spatial", "ignore": ["latitude", "longitude"]}, "needs coordinates"),
        ({"errors": "spatial", "cutoff": 0}, "Choose from 1"),
        ({"cutoff": 500}, "goes with"),
        ({"weights": "noisy"}, "negative or infinite"),
        ({"weights": "neighborhood"}, "column of numbers"),
        ({"absorb": "noisy"}, "leaves none to measure"),
        ({"absorb": "neigborhood"}, "Did you mean"),
    ],
)
def test_mistakes_are_named(town, options, message):
    with pytest.raises(toft.ToftError, match=message):
        toft.regress(town, FORMULA, **options)

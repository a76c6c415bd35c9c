"""The names of streets, for an interactive map or for a still one."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from toft.numerics.metres import plane_of
from toft.numerics.smoothing import Projection
from toft.sales.addresses import street_labels

if TYPE_CHECKING:
    from toft.appraisal import Appraisal
    from toft.pages.charts import Chart

_STEPS_IN_A_DEGREE = 100_000  # a step is about a metre
_MOST_NAMES = 20  # on a map of comps
_WIDEST = 8000  # metres across a map of comps. On a wider one a name would cover many streets
_MARGIN = 200  # metres around it, whose homes show which way a street runs
_LETTER = 1 / 70  # of the width of a map of comps
_CLEAR = 2.2  # letters between a name and anything else


def street_names(projection: Projection, homes: pl.DataFrame) -> dict[str, Any] | None:
    """What `mapParts.streetNames` takes: a list for each field of the labels, with places as steps from the last.

    The columns of `homes` are named as roles. None if they name no street.
    """
    if "address" not in homes:
        return None
    homes = homes.select("address", "latitude", "longitude").fill_nan(None).drop_nulls()
    if homes.is_empty():
        return None
    points = projection.project(homes["latitude"].to_numpy(), homes["longitude"].to_numpy())
    metres_a_unit = float(np.median(projection.scale(points[:, 1])))
    labels = street_labels(homes["address"], points * metres_a_unit)
    if labels.is_empty():
        return None
    latitude, longitude = projection.coordinates(*labels.select("x", "y").to_numpy().T / metres_a_unit)
    steps = 1 if projection.meridian is None else _STEPS_IN_A_DEGREE
    names = labels["name"].unique(maintain_order=True)
    return {
        "names": names.to_list(),
        "name": labels["name"].cast(pl.Enum(names)).to_physical().to_list(),
        "steps": steps,
        "north": np.diff(np.round(latitude * steps).astype(int), prepend=0).tolist(),
        "east": np.diff(np.round(longitude * steps).astype(int), prepend=0).tolist(),
        "angle": labels["angle"].round().cast(int).to_list(),
    }


def name_streets(chart: "Chart", result: "Appraisal", metres_a_unit: float) -> None:
    """Write the streets' names on a map of comps, whose limits are set and whose origin is the subject.

    Those nearest to the subject or a comp come first, and none covers a marker or another name.
    """
    corners = np.column_stack([chart.x.limits(), chart.y.limits()]) * metres_a_unit
    width = np.ptp(corners[:, 0])
    homes = vars(result)["addresses"]
    if "address" not in homes or width > _WIDEST:
        return
    comps = [comp for comp in (*result.comps, *(result.competition or ())) if comp.offset]
    known = np.array([[comps[0].latitude], [comps[0].longitude]])
    plane = plane_of(known[0], known[1], vars(result)["plane"])
    points = plane.metres(homes["latitude"].to_numpy(), homes["longitude"].to_numpy())
    points = points - plane.metres(*known) + comps[0].offset
    near = ((points > corners[0] - _MARGIN) & (points < corners[1] + _MARGIN)).all(axis=1)
    labels = street_labels(homes["address"].filter(near), points[near])

    markers = np.array([(0, 0), *(comp.offset for comp in comps)])
    gaps = np.linalg.norm(labels.select("x", "y").to_numpy()[:, None] - markers, axis=2).min(axis=1)
    letter = _LETTER * width
    taken = np.vstack([markers, markers + np.array([0, 2.5 * letter])])  # a comp's number is above it
    named: set[str] = set()
    for name, x, y, angle in labels[np.argsort(gaps)].iter_rows():
        if name in named or len(named) == _MOST_NAMES:
            continue
        step = letter * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        letters = np.outer(np.arange(len(name) + 1) - len(name) / 2, step) + np.array([x, y])
        fits = ((letters > corners[0] + letter) & (letters < corners[1] - letter)).all()
        if fits and np.linalg.norm(letters[:, None] - taken, axis=2).min() > _CLEAR * letter:
            taken = np.vstack([taken, letters])
            named.add(name)
            chart.text(x / metres_a_unit, y / metres_a_unit, name, look="faint", angle=angle)

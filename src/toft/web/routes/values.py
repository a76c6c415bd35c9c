"""The routes that ask the model a question."""

from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.routing import APIRoute

from toft import __version__
from toft.appraisal import Appraisal
from toft.studies.describe import describe
from toft.studies.index import index
from toft.web import guards
from toft.web.answers import as_json
from toft.web.bodies import (
    Assignment,
    HomesFiles,
    IndexQuery,
    LaterSales,
    ListingFiles,
    ManyHomes,
    MarketFiles,
    NotedValue,
    OneHome,
    RollFiles,
    Values,
)
from toft.web.file_jobs import Job, answer_files, answer_large_batch, answer_study
from toft.web.home_values import answer_batch, appraise_home, value_homes
from toft.web.problems import refusing
from toft.web.served_model import ServedModel, try_model
from toft.web.state import TheModel, TheState, current_model
from toft.web.uploads import temporary_upload
from toft.web.worker import READER

router = APIRouter(prefix="/api", tags=["Values"])
_MOST_QUICK_HOMES = 100
_JSON_OR_FILE: Any = {200: {"content": {"application/json": {}, "application/octet-stream": {}}}}


@router.post("/value", response_model=NotedValue)
async def value_one(asked: OneHome, served: TheModel, state: TheState) -> Response:
    """The value of one home, as `toft value` gives it."""
    values, notes = await state.quick(value_homes, served.model, [asked.home], asked, "home")
    return as_json(values.row(0, named=True) | {"notes": notes}, asked.offered)


async def value_many(asked: ManyHomes, served: TheModel, state: TheState) -> Response:
    """The values of many homes, in their order. A home may carry an `id`, and any column that the fit ignored."""
    guards.check_batch(len(asked.homes), "homes")
    pool = state.quick if len(asked.homes) <= _MOST_QUICK_HOMES else state.bulk
    return await pool(answer_batch, served.model, asked)


class BatchRoute(APIRoute):
    """A route that hands a large JSON body to the worker unparsed, as it would a file."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def routed(request: Request) -> Response:
            body = await request.body()
            if len(body) <= guards.MOST_SMALL_BYTES:
                return await handle(request)
            state = request.app.state.toft
            served = current_model(state, request.query_params.get("stamp"))
            return await state.bulk(lambda: READER.run(answer_large_batch, served.path, body))

        return routed


router.add_api_route("/values", value_many, methods=["POST"], response_model=Values, route_class_override=BatchRoute)


@router.post("/appraise", response_model=Appraisal)
async def appraise(asked: Assignment, served: TheModel, state: TheState) -> Response:
    """One home with its comps, adjustments and rates, as `toft appraise --json` prints it."""
    return as_json(await state.quick(appraise_home, served.model, asked), asked.offered)


@router.post("/values/file", responses=_JSON_OR_FILE)
async def value_files(asked: Annotated[RollFiles, Form()], served: TheModel, state: TheState) -> Response:
    """The values of files of homes, as `toft value` prints or writes them."""
    return await state.bulk(_answer_files, served, "values", asked, state.folder)


@router.post("/deals", responses=_JSON_OR_FILE)
async def rank_listings(asked: Annotated[ListingFiles, Form()], served: TheModel, state: TheState) -> Response:
    """Files of listings, ranked by asking price against value, as `toft deals` prints or writes them."""
    return await state.bulk(_answer_files, served, "deals", asked, state.folder)


@router.post("/monitor")
async def monitor_model(asked: Annotated[LaterSales, Form()], served: TheModel, state: TheState) -> Response:
    """How the model does on later sales, and whether it has drifted, as `toft monitor --json` prints it."""
    return await state.bulk(_answer_study, served, asked, state.folder)


@router.post("/activity")
async def market_activity(asked: Annotated[MarketFiles, Form()], state: TheState) -> Response:
    """How the market in some files is moving, as `toft activity --json` prints it. It needs no model."""
    return await state.bulk(_answer_study, None, asked, state.folder)


@router.get("/index")
async def price_index(asked: Annotated[IndexQuery, Query()], state: TheState) -> Response:
    """The constant-quality price index, as `toft index --json` prints it."""

    served = current_model(state, None)  # older FastAPI cannot describe a model of the query beside `stamp`
    with refusing(asked.offered):
        result = await state.bulk(partial(index, served.model, **asked.model_dump(exclude_none=True)))
    return as_json(result.to_dict(), asked.offered)


@router.get("/describe")
async def describe_model(served: TheModel, state: TheState) -> Response:
    """What was fitted, as `toft describe --json` prints it."""
    return as_json((await state.bulk(describe, served.model)).to_dict())


@router.get("/health")
async def health(state: TheState) -> Response:
    """The `status`, Toft's `version`, and the `model`: null, or its accuracy and the names of its `facts`."""
    served = state.market.served
    return as_json({"status": "ok", "version": __version__, "model": served and served.summary})


def _answer_study(served: ServedModel | None, asked: LaterSales | MarketFiles, folder: Path) -> Response:
    with temporary_upload(asked.files, folder, fields=asked.offered) as upload:
        return READER.run(answer_study, served.path if served else None, upload.paths, asked.options, asked.offered)


def _answer_files(served: ServedModel, job: Job, asked: HomesFiles, folder: Path) -> Response:
    with temporary_upload(asked.files, folder, fields=asked.offered) as upload:
        options = asked.options
        if isinstance(asked, ListingFiles) and asked.rents:
            with temporary_upload([asked.rents], folder, "rents") as rents:
                options["rents"] = upload.folder / "rents.toft"
                READER.run(try_model, rents.paths[0], options["rents"])
        output = upload.folder / f"{job}.{asked.format}"
        return READER.run(answer_files, served.path, job, upload.paths, options, output, asked.offered)

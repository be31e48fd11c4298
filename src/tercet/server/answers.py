"""The routes that give what the model's methods give."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

import tercet
from tercet.api.asking import Asking
from tercet.api.browsing import Browser
from tercet.api.results import rows_of
from tercet.errors import SettingError
from tercet.server import schemas
from tercet.server.lanes import Lane
from tercet.server.replies import reply


def answer_routes(browser: Browser, worker: Lane) -> APIRouter:
    routes, model, version = APIRouter(tags=["model"]), browser.model, tercet.__version__

    async def rows(find: Callable[[], pd.DataFrame]) -> Response:
        return reply(await worker.call(lambda: rows_of(find())))

    # FastAPI would take longer to read these parameters than an embedding takes to answer.
    fields = schemas.PredictQuery.model_json_schema()["properties"].items()
    described = {
        "parameters": [{"name": name, "in": "query", "schema": one} for name, one in fields]
    }

    @routes.get("/predict", response_model=list[schemas.Prediction], openapi_extra=described)
    async def predict(request: Request) -> Response:
        """The best new facts that fill in whichever of head, relation and tail is left out."""
        try:
            given = schemas.PredictQuery.model_validate(dict(request.query_params))
        except ValidationError as fault:
            raise RequestValidationError(fault.errors()) from None
        if given.explain and given.top > schemas.MOST_EXPLAINED:
            raise SettingError(f"With explain, top must be at most {schemas.MOST_EXPLAINED}.")
        pattern = browser.pattern(given.head or None, given.relation or None, given.tail or None)
        options = given.type, given.typed, given.include_known, given.explain
        asking = Asking(given.top, None, *options)
        # Options that suit no question about a relation must not fail the others in a batch.
        key = given.top, *options, not given.relation
        return reply(await worker.batch(key, partial(browser.predictions, asking), pattern))

    @routes.get("/health", response_model=schemas.Health)
    async def health() -> Response:
        """The model's size and validation MRR, and its best-connected entities."""
        return reply({"status": "ready", "version": version, **browser.summary})

    @routes.get("/search", response_model=list[schemas.Found])
    async def search(given: Annotated[schemas.SearchQuery, Query()]) -> Response:
        """The entities and relations whose label or name holds every word of the text."""
        return await rows(lambda: model.search(given.text, given.top))

    @routes.post("/score", response_model=list[schemas.Score])
    async def score(given: schemas.ScoreBody) -> Response:
        """A row for each triple of labels, in order."""
        return reply(await worker.call(lambda: browser.scores(**dict(given))))

    @routes.get("/explain", response_model=list[schemas.Reason])
    async def explain(given: Annotated[schemas.ExplainQuery, Query()]) -> Response:
        """The paths and analogies that speak for a triple, the most confident first."""
        return await rows(lambda: model.explain(given.head, given.relation, given.tail, given.top))

    @routes.get("/similar", response_model=list[schemas.Neighbour])
    async def similar(given: Annotated[schemas.EntityQuery, Query()]) -> Response:
        """The entities whose vectors are most like this one's."""
        return await rows(lambda: model.similar(given.name, given.top))

    @routes.get("/suggestions", response_model=list[schemas.Prediction])
    async def suggestions(given: Annotated[schemas.SuggestionQuery, Query()]) -> Response:
        """The likeliest missing facts about an entity."""
        return await rows(lambda: model.discover(top=given.top, entity=given.name))

    @routes.get("/entity", response_model=schemas.EntityPage)
    async def entity(given: Annotated[schemas.SuggestionQuery, Query()]) -> Response:
        """An entity, with the first known facts by each of its relations."""
        return reply(await worker.call(lambda: browser.entity(given.name, given.top)))

    @routes.get("/facts", response_model=schemas.Group)
    async def facts(given: Annotated[schemas.FactsQuery, Query()]) -> Response:
        """The entities at one side of the known facts that have this one at the other."""
        return reply(await worker.call(lambda: browser.facts(**dict(given))))

    @routes.get("/evidence", response_model=schemas.Evidence)
    async def evidence(given: Annotated[schemas.TripleQuery, Query()]) -> Response:
        """A triple's best reasons, with a sentence for each fact."""
        return reply(await worker.call(lambda: browser.evidence(**dict(given))))

    return routes

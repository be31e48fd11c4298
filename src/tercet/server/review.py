"""The routes of the review queues, and of the map: all that is worked out once."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal

import pandas as pd
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from tercet.api.browsing import Browser
from tercet.api.results import rows_of
from tercet.server import schemas
from tercet.server.lanes import Chore
from tercet.server.replies import HEADERS, reply, reply_when_ready
from tercet.storage.decisions import Decisions

QUEUE_LENGTH = 500

_LINES = "application/jsonl"
_UNDER_WAY: Any = {202: {"model": schemas.Message, "description": "Under way. Ask again."}}


def review_routes(browser: Browser, decisions: Decisions, threads: ExitStack) -> APIRouter:
    routes = APIRouter(tags=["review"])

    def chore(work: Callable[[], Any]) -> Chore:
        threads.callback((made := Chore(work)).close)
        return made

    def queue_of(find: Callable[..., pd.DataFrame]) -> Chore:
        return chore(lambda: rows_of(find(top=QUEUE_LENGTH + len(decisions.all()))))

    queues = {"discover": queue_of(browser.model.discover), "audit": queue_of(browser.model.audit)}
    layout = chore(browser.map)

    @routes.get("/review/{queue}", response_model=list[schemas.Reviewed], responses=_UNDER_WAY)
    async def review(queue: Literal["discover", "audit"]) -> Response:
        """The likeliest missing facts, or the known ones likeliest to be wrong."""
        if (rows := await queues[queue].result()) is not None:
            made = await run_in_threadpool(decisions.all)
            rows = [r | {"accept": made.get((r["head"], r["relation"], r["tail"]))} for r in rows]
        return reply_when_ready(rows)

    @routes.put("/decisions", response_model=schemas.Decision)
    def decide(given: schemas.Decision) -> Response:
        """Keep a verdict. The model does not change until tercet update takes the export."""
        decisions.record(browser.labels(given.head, given.relation, given.tail), given.accept)
        return reply(dict(given))

    @routes.get("/decisions", response_class=Response, responses={200: {"content": {_LINES: {}}}})
    def export() -> Response:
        """Every verdict, as a file for tercet update."""
        name = {"Content-Disposition": 'attachment; filename="decisions.jsonl"'}
        return Response(decisions.as_json_lines(), headers=HEADERS | name, media_type=_LINES)

    @routes.get("/map", response_model=schemas.Map, responses=_UNDER_WAY)
    async def entity_map() -> Response:
        """The entities on a plane, near those with like vectors."""
        return reply_when_ready(await layout.result())

    return routes

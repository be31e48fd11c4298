"""The routes, their threads and their guard, as one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError

import tercet
from tercet.api.browsing import Browser
from tercet.api.model import Model
from tercet.api.questions.chatting import ChatOptions
from tercet.server.answers import answer_routes
from tercet.server.explorer import explorer_files
from tercet.server.guard import Guard
from tercet.server.lanes import Lane
from tercet.server.replies import refuse
from tercet.server.review import review_routes
from tercet.server.schemas import Message
from tercet.server.talk import Conversations, talk_routes
from tercet.storage.decisions import Decisions

# How many requests may wait for each thread.
_ROOM = {"inference": 1024, "questions": 256, "chat": 16}
_FAULTS: Any = {"4XX": {"model": Message, "description": "The detail says what to change."}}


def create_app(
    model: Model,
    decisions: Path,
    *,
    token: str | None = None,
    host: str = "localhost",
    chat: ChatOptions | None = None,
) -> FastAPI:
    """It starts up once every kernel is warm."""
    browser, verdicts, threads = Browser(model), Decisions(decisions), ExitStack()
    chats, pages = Conversations(model, chat or {}), dict(explorer_files())
    # Faults in the user's files and options show now, and not in a later request.
    verdicts.all()
    if chat and chat.keys() - {"device"}:
        _ = chats.first
    worker, asking, chatting = lanes = [Lane(name, room) for name, room in _ROOM.items()]
    for lane in lanes:
        threads.callback(lane.close)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with threads:
            await worker.call(browser.warm_up)
            yield

    # FastAPI's own pages for the schema load their scripts from a CDN.
    bare: Any = {"docs_url": None, "redoc_url": None, "redirect_slashes": False}
    app = FastAPI(
        title="Tercet", version=tercet.__version__, lifespan=lifespan, responses=_FAULTS, **bare
    )
    app.include_router(answer_routes(browser, worker))
    app.include_router(talk_routes(model, chats, asking, chatting))
    app.include_router(review_routes(browser, verdicts, threads))
    for address, page in pages.items():
        app.add_route(address, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    for kind in (tercet.TercetError, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, token, host, pages)
    return app

"""The routes that take words. They have their own threads, as they may load or run a language
model."""

import secrets
from functools import cached_property
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from tercet.api.model import Model
from tercet.api.questions.chatting import Chat, ChatOptions
from tercet.errors import UnknownNameError
from tercet.server import schemas
from tercet.server.lanes import Lane
from tercet.server.replies import reply

MOST_CONVERSATIONS = 256


class Conversations:
    """The least recently used is forgotten first."""

    def __init__(self, model: Model, options: ChatOptions) -> None:
        self._model, self._options = model, options
        self._chats: dict[str, Chat] = {}

    @cached_property
    def first(self) -> Chat:
        return self._model.chat(**self._options)

    def say(self, message: str, key: str | None) -> dict[str, Any]:
        if key is not None and key not in self._chats:
            raise UnknownNameError("That conversation is not known. Leave it out to begin anew.")
        chat = self.first.another() if key is None else self._chats.pop(key)
        self._chats[key := key or secrets.token_urlsafe()] = chat
        if len(self._chats) > MOST_CONVERSATIONS:
            del self._chats[next(iter(self._chats))]
        return {"conversation": key, "checks_safety": chat.checks_safety, **chat.say(message)}


def talk_routes(model: Model, chats: Conversations, asking: Lane, chatting: Lane) -> APIRouter:
    routes = APIRouter(tags=["questions"])

    @routes.get("/ask", response_model=schemas.Answer)
    async def ask(given: Annotated[schemas.AskQuery, Query()]) -> Response:
        """The answers to a question of one to three hops, with the facts that lead to each."""
        return reply(await asking.call(lambda: model.ask(**dict(given)).to_dict()))

    @routes.post("/chat", response_model=schemas.Reply)
    async def chat(given: schemas.ChatBody) -> Response:
        """A reply that has been checked against the graph. The first loads the language model."""
        return reply(await chatting.call(lambda: chats.say(given.message, given.conversation)))

    return routes

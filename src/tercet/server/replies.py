"""Results and faults as responses."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from tercet.errors import UnknownNameError

HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """The schemas only describe replies. The tests check that they fit."""
    body = json.dumps(value, allow_nan=False, separators=(",", ":"))
    return Response(body, status, {**HEADERS, **(headers or {})}, "application/json")


def reply_when_ready(value: Any) -> Response:
    return refusal(202, "This is being worked out. Ask again.") if value is None else reply(value)


def refusal(status: int, message: str) -> Response:
    return reply(
        {"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    )


async def refuse(_: Request, fault: Exception) -> Response:
    if isinstance(fault, RequestValidationError):
        first = fault.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or first["loc"][0]
        return refusal(422, f"{place[:100]}: {first['msg']}.")
    return refusal(404 if isinstance(fault, UnknownNameError) else 400, str(fault))

"""A model behind an OpenAI-compatible endpoint. No proxy is used, and no redirect is followed."""

import http.client
import json
from collections.abc import Sequence
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from tercet.dialog.speaker import QUERY, REPLY, Context, Speaker, as_messages, one_line
from tercet.errors import SettingError, TercetError

_SECONDS, _MOST_BYTES, _MOST_CHARACTERS = 120, 1 << 22, 2000
_RESEARCHER = (
    "You check a draft reply (BASE) with tools: a knowledge graph, documents, a calculator and a "
    f"translator. Write one line. To ask the tools, write '{QUERY}' and a question. Once a RESULT "
    f"answers the user, write '{REPLY}' and a short reply that uses only its words."
)


class EndpointSpeaker:
    """It cannot rate. A local `judge` may do that for it."""

    def __init__(self, url: str, model: str, key: str | None, judge: Speaker | None) -> None:
        try:
            self._url = parts = urlsplit(url)
            has_host = bool(parts.hostname) and parts.port != 0 and parts.username is None
            is_usable = has_host and parts.scheme in ("http", "https")
        except ValueError:
            is_usable = False
        if not is_usable:
            raise SettingError(
                "endpoint must be an address such as http://localhost:8080/v1. Put any key in "
                "TERCET_API_KEY."
            )
        self._model, self._key, self._judge = model, (key or "").strip(), judge
        if not (self._key.isascii() and self._key.isprintable()):
            raise SettingError("TERCET_API_KEY holds a character that a key cannot have.")

    def drafts(self, context: Context, count: int) -> list[str]:
        # Many servers refuse n above 1, and without a judge nothing could rank the others.
        asked = range(count if self._judge else 1)
        texts = (text for _ in asked for text in self._complete(as_messages(context)))
        return [text for text in dict.fromkeys(texts) if text]

    def turns(self, context: Context, research: str) -> list[str]:
        return self._complete(
            as_messages((*context[:-1], f"{context[-1]}\n\n{research}"), _RESEARCHER)
        )

    def rate(self, context: Context, replies: Sequence[str], group: str) -> list[dict[str, float]]:
        return self._judge.rate(context, replies, group) if self._judge else [{} for _ in replies]

    def _complete(self, messages: list[dict[str, str]]) -> list[str]:
        status, body = self._post({"model": self._model, "messages": messages})
        try:
            texts = [choice["message"]["content"] or "" for choice in json.loads(body)["choices"]]
            return [one_line(text[:_MOST_CHARACTERS]) for text in texts]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            said = one_line(body[:2000].decode(errors="replace"))
            said = said.replace(self._key, "***") if self._key else said
            raise TercetError(
                f"{self._url.netloc} answered {status} with no chat completion: {said[:200]!r}. "
                "Check --endpoint, --backbone and TERCET_API_KEY."
            ) from None

    def _post(self, request: Any) -> tuple[int, bytes]:
        url, headers = self._url, {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        path = url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(url.netloc, timeout=_SECONDS)) as connection:
                connection.request(
                    "POST", f"{path}?{url.query}".rstrip("?"), json.dumps(request), headers
                )
                response = connection.getresponse()
                return response.status, response.read(_MOST_BYTES)
        except (OSError, UnicodeError, http.client.HTTPException) as fault:
            raise TercetError(
                f"{url.netloc} cannot be reached: {fault}. Check --endpoint."
            ) from None

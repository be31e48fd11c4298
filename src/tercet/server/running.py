"""Starting the server on an address that is safe for it."""

import ipaddress
import os
import re
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tercet.errors import SettingError, import_extra
from tercet.storage.decisions import DECISIONS

if TYPE_CHECKING:
    from tercet.api.model import Model
    from tercet.api.questions.chatting import ChatOptions

_TOKEN = re.compile(r"[\w.~+/=-]{16,512}", re.ASCII)
_GRACE_SECONDS = 5


def serve(
    model: "Model | str | os.PathLike[str]",
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    decisions: str | os.PathLike[str] | None = None,
    device: str = "auto",
    on_ready: Callable[[str], Any] = print,
    chat: "ChatOptions | None" = None,
) -> None:
    """Serve the API and the explorer until Ctrl-C. `on_ready` is given their address.

    Any `host` but a loopback one needs a `token`. Port 0 takes a free one. Review `decisions` are
    kept in the model's folder or, if it comes without one, in the working folder. `chat`
    holds the options of `Model.chat`.
    """
    uvicorn, _ = (import_extra(name, "serve") for name in ("uvicorn", "fastapi"))
    with _bound(host, port, token) as listener:
        from tercet.server.app import create_app

        if decisions is None:
            decisions = Path(model if isinstance(model, str | os.PathLike) else "", DECISIONS)
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else name
        app = create_app(
            _loaded(model, device),
            Path(decisions).expanduser(),
            token=token,
            host=name,
            chat={"device": device, **(chat or {})},
        )

        class Server(uvicorn.Server):  # type: ignore[name-defined,misc]
            async def startup(self, sockets: Any = None) -> None:
                await super().startup(sockets)
                if self.started:
                    on_ready(f"http://{shown}:{port}/")

        quiet = {"log_level": "warning", "access_log": False, "server_header": False}
        bare = {"ws": "none", "proxy_headers": False, "lifespan": "on"}
        config = uvicorn.Config(app, timeout_graceful_shutdown=_GRACE_SECONDS, **quiet, **bare)
        with suppress(KeyboardInterrupt):
            Server(config).run([listener])


def _loaded(model: Any, device: str) -> "Model":
    """In a thread that ends, and its OpenMP threads with it. While there are more of those than
    cores, they sleep between any two operations."""
    from tercet.api.sources import as_model

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(as_model, model, device).result()


def _bound(host: str, port: int, token: str | None) -> socket.socket:
    """It does not listen yet."""
    if token is not None and not _TOKEN.fullmatch(token):
        raise SettingError("A token needs 16 to 512 letters, digits or signs of - . _ ~ + / =.")
    if not 0 <= port < 2**16:
        raise SettingError(f"port must be from 0 to 65535, not {port!r}.")
    try:
        family, kind, protocol, _, address = min(
            socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        )
    except (OSError, UnicodeError) as fault:
        raise SettingError(f"{host!r} is no address to serve on: {fault}") from None
    if token is None and not ipaddress.ip_address(address[0]).is_loopback:
        raise SettingError(
            f"On {host}, other machines could read the graph. Set TERCET_TOKEN (--token, token=) "
            "to a secret of 16 or more characters, which every request must then carry."
        )
    listener = socket.socket(family, kind, protocol)
    try:
        # On Windows this option would let two servers share the port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except OSError as fault:
        listener.close()
        raise SettingError(f"Port {port} of {host} cannot be used: {fault}. Give --port.") from None
    return listener

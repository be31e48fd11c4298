"""Every loop comes from Numba's disk cache, also the first time.

A loop's cached code has been optimised once more than the code that runs in the process which
compiled it, and rounds differently. A first run would then give another model than all later ones,
and could not be resumed exactly. So a second process does the compiling.
"""

import atexit
import functools
import importlib
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_dispatchers: dict[tuple[str, str], Any] = {}
_is_compiler = False


def compiled_elsewhere(dispatcher: Any) -> Any:
    """If the other process cannot do it, Numba compiles here as usual."""
    key = dispatcher.py_func.__module__, dispatcher.py_func.__name__
    _dispatchers[key], load = dispatcher, dispatcher._cache.load_overload

    def load_overload(signature: Any, context: Any) -> Any:
        if (found := load(signature, context)) is not None or _is_compiler:
            return found
        with suppress(OSError):
            compiler = _compiler(os.getpid())
            pickle.dump((key, signature), compiler.stdin)
            compiler.stdin.flush()
            compiler.stdout.read(1)
        return load(signature, context)

    dispatcher._cache.load_overload = load_overload
    return dispatcher


@functools.cache
def _compiler(parent: int) -> Any:
    """One for each `parent`. It has its own session, so that Ctrl-C does not reach it."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    )
    # These run in reverse order.
    atexit.register(process.communicate)
    atexit.register(process.kill)
    return process


def serve() -> None:
    """Compile what the parent asks for, until it is gone."""
    from filelock import FileLock

    global _is_compiler
    _is_compiler, replies, sys.stdout = True, sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            key, signature = pickle.load(sys.stdin.buffer)
            importlib.import_module(key[0])
            # Two writers could pair one's entry in Numba's index with the other's code.
            with FileLock(Path(_dispatchers[key]._cache.cache_path, "compiling.lock")):
                _dispatchers[key].compile(signature)
            replies.write(b".")
            replies.flush()

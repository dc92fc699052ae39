"""Only the person who launched the dashboard may use it, though others on the computer can reach its port."""

import secrets
from collections.abc import Callable, Sequence

from filelock import FileLock
from flask import Flask, redirect, request
from werkzeug.wrappers import Response

from markerloom.engine.core.storage import data_folder, write_atomically, write_errors

_YEAR = 365 * 24 * 3600
# Whatever a name in a page holds, the browser runs only our own scripts and contacts no other address.
_POLICY = (
    "default-src 'self'; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "font-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_single_use: set[str] = set()


def launch_token() -> str:
    """Kept in a private folder, so that open tabs still work after a restart."""
    path = data_folder("access") / "token"
    with write_errors(path), FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.read_text():
            write_atomically(path, secrets.token_urlsafe(24))
    return path.read_text()


def single_use_token() -> str:
    """Return a token for starting the browser, whose command line other users can read."""
    _single_use.add(token := secrets.token_urlsafe(24))
    return token


def guard(server: Flask, script_hashes: Callable[[], Sequence[str]]) -> None:
    """Protect the server's routes.

    `script_hashes` is asked for each reply, as Dash gathers its inline scripts only once it is serving.
    """
    token = launch_token()
    server.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    def matches(offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), token.encode())

    def check() -> Response | None:
        # Browsers share cookies between ports, so each port names its own.
        cookie, offered = f"markerloom-{request.host.rpartition(':')[2]}", request.args.get("token", "")
        if request.origin not in (None, request.host_url.rstrip("/")):
            return Response("Requests from other sites are refused.", 403, mimetype="text/plain")
        if request.path == "/" and (matches(offered) or offered in _single_use):
            _single_use.discard(offered)
            reply = redirect("/")
            reply.set_cookie(cookie, token, max_age=_YEAR, httponly=True, samesite="Lax")
            return reply
        if not matches(request.cookies.get(cookie, "")):
            return Response("Open the address that Markerloom printed when it started.", 403, mimetype="text/plain")
        return None

    # Ahead of Dash's own hooks, so that a stranger's request sets nothing going.
    server.before_request_funcs.setdefault(None, []).insert(0, check)

    @server.after_request
    def restrict(reply: Response) -> Response:
        reply.headers.update(_HEADERS | {"Content-Security-Policy": _POLICY.format(scripts=" ".join(script_hashes()))})
        return reply

"""Only the person who launched the dashboard may use it, though others on the computer can reach its port."""

import secrets

from filelock import FileLock
from flask import Flask, redirect, request
from werkzeug.wrappers import Response

from markerloom.engine.storage import data_folder, write_atomically

_YEAR = 365 * 24 * 3600


def launch_token() -> str:
    """Kept in the private data folder, so that open tabs still work after a restart."""
    path = data_folder() / "token"
    with FileLock(data_folder() / "token.lock"):
        if not path.exists():
            write_atomically(path, secrets.token_urlsafe(24))
    return path.read_text()


def guard(server: Flask) -> None:
    token = launch_token()
    server.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    def matches(offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), token.encode())

    @server.before_request
    def check() -> Response | None:
        # Browsers share cookies between ports, so each port names its own.
        cookie = f"markerloom-{request.host.rpartition(':')[2]}"
        if request.origin not in (None, request.host_url.rstrip("/")):
            return Response("Requests from other sites are refused.", 403, mimetype="text/plain")
        if request.path == "/" and matches(request.args.get("token", "")):
            reply = redirect("/")
            reply.set_cookie(cookie, token, max_age=_YEAR, httponly=True, samesite="Lax")
            return reply
        if not matches(request.cookies.get(cookie, "")):
            return Response("Open the address that Markerloom printed when it started.", 403, mimetype="text/plain")
        return None

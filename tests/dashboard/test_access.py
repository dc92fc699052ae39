import re
import stat
import sys
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import psutil
import pytest

from markerloom.engine.core.storage import data_folder
from markerloom.pages.shell.access import single_use_token
from markerloom.pages.shell.context import Context
from markerloom.pages.shell.page import PAGES


def ask(server, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path, body, headers)
    return connection.getresponse()


@pytest.fixture
def cookie(server):
    return ask(server, "GET", f"/?{urlsplit(server.address).query}").getheader("Set-Cookie").split(";")[0]


def test_every_route_refuses_no_token_a_foreign_host_and_a_foreign_origin(app, server, cookie):
    routes = {
        (method, re.sub("<.*?>", "x", rule.rule)) for rule in app.server.url_map.iter_rules() for method in rule.methods
    }
    routes |= {("GET", path) for path in [*PAGES, "/assets/icon.svg", "/?token=guess", "/?token="]}
    assert {("POST", "/_dash-update-component"), ("PUT", "/upload"), ("GET", "/_dash-layout")} < routes

    assert ask(server, "GET", "/", Cookie=cookie).status == 200
    for method, path in routes:
        assert ask(server, method, path).status == 403
        assert ask(server, method, path, Cookie=f"{cookie}x").status == 403
        assert ask(server, method, path, Cookie=cookie, Host=f"other.example:{server.port}").status == 400
        for origin in ("http://other.example", "null", f"http://127.0.0.1:{server.port + 1}"):
            assert ask(server, method, path, Cookie=cookie, Origin=origin).status == 403


def test_the_server_and_its_folders_are_private(server, cookie):
    policy = ask(server, "GET", "/", Cookie=cookie).getheader("Content-Security-Policy")
    stored = ask(server, "PUT", f"/upload?name={quote('../../../out.tsv')}", b"text", Cookie=cookie).read().decode()
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]

    assert listening == ["127.0.0.1"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in re.search("script-src[^;]*", policy)[0]
    assert stored in map(str, data_folder("uploads").glob("*/*"))
    if sys.platform != "win32":
        assert {stat.S_IMODE(path.stat().st_mode) for path in [data_folder(), *data_folder().glob("*/")]} == {0o700}


def test_the_token_given_to_the_browser_works_once(app):
    address = f"/?token={single_use_token()}"
    assert [app.server.test_client().get(address).status_code for _ in range(2)] == [302, 403]


def test_ids_in_an_address_are_never_paths(demo_run):
    context = Context.of(dict.fromkeys(["run", "cohort", "comparison", "network"], str(demo_run)))
    assert (context.entry, context.comparison, context.cohort.id) == (None, None, "demo")
    assert context.starting_request().network is None

from http.client import HTTPConnection
from urllib.parse import urlsplit

ROUTES = [
    ("GET", "/"),
    ("GET", "/_dash-layout"),
    ("GET", "/assets/icon.svg"),
    ("POST", "/_dash-update-component"),
    ("PUT", "/upload"),
]


def ask(server, method, path, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path, headers=headers)
    return connection.getresponse()


def test_only_the_launching_user_is_served(server):
    cookie = ask(server, "GET", f"/?{urlsplit(server.address).query}").getheader("Set-Cookie").split(";")[0]
    assert ask(server, "GET", "/", Cookie=cookie).status == 200
    assert ask(server, "GET", "/?token=guess").status == 403
    for method, path in ROUTES:
        assert ask(server, method, path).status == 403
        assert ask(server, method, path, Cookie=cookie, Origin="http://other.example").status == 403
        assert ask(server, method, path, Cookie=cookie, Host=f"other.example:{server.port}").status == 400

import base64
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.dashboards.viewer import BOARDS
from valuescope.cli.main import main
from valuescope.dashboards.build import panels_of
from valuescope.dashboards.push import connect

REAL = dict(os.environ)
UIDS = [board["uid"] for board in BOARDS.values()]


class Grafana:
    """The four calls of Grafana's HTTP API that a push makes, under a path."""

    def __init__(self):
        self.folders, self.boards, self.writes, self.fault = set(), {}, 0, None
        self.login = "Bearer s3cret"

    def answer(self, path, body):
        self.writes += body is not None
        if path == "folders":
            self.folders.add(body["uid"])
            return 200, body
        if path == "dashboards/db":
            uid = body["dashboard"]["uid"]
            if body["folderUid"] not in {"", *self.folders} or (uid in self.boards and not body["overwrite"]):
                return 400, {"message": "refused"}
            saved = body["dashboard"] | {"id": 7, "version": self.writes}
            self.boards[uid] = {"dashboard": saved, "meta": {"folderUid": body["folderUid"], "provisioned": False}}
            return 200, {"uid": uid, "status": "success"}
        kind, _, uid = path.rpartition("/")
        found = {"folders": uid in self.folders and {"uid": uid}, "dashboards/uid": self.boards.get(uid)}.get(kind)
        return (200, found) if found else (404, {"message": "not found"})

    @contextmanager
    def serving(self):
        grafana = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.headers["Authorization"] != grafana.login:
                    status, answer = 401, {"message": f"{self.headers['Authorization']} is wrong"}
                else:
                    path = self.path.removeprefix("/grafana/api/")
                    status, answer = grafana.fault or grafana.answer(path, json.loads(sent) if sent else None)
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if isinstance(answer, str) else "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/grafana"
            finally:
                server.shutdown()


@pytest.fixture
def grafana(monkeypatch):
    for name in ("USER", "PASSWORD"):
        monkeypatch.delenv(f"GRAFANA_{name}", raising=False)
    with (grafana := Grafana()).serving() as url:
        monkeypatch.setenv("GRAFANA_URL", url)
        monkeypatch.setenv("GRAFANA_TOKEN", "s3cret")
        yield grafana


def pushed(capsys, *arguments):
    assert main(["dashboards", "push", *arguments]) == 0
    return [line.partition(": ")[2] for line in capsys.readouterr().out.splitlines()]


def test_a_second_push_writes_nothing_and_a_third_mends_what_differs(grafana, capsys):
    assert pushed(capsys) == ["created"] * 4
    assert all(board.items() < grafana.boards[board["uid"]]["dashboard"].items() for board in BOARDS.values())
    assert (pushed(capsys), grafana.writes) == (["unchanged"] * 4, 5)

    moved, provisioned = (grafana.boards[uid] for uid in UIDS[:2])
    moved["meta"]["folderUid"], provisioned["meta"]["provisioned"] = "", True
    moved["dashboard"]["panels"] = provisioned["dashboard"]["panels"] = []
    assert pushed(capsys)[:3] == ["updated", "left alone, as it is provisioned from a file", "unchanged"]
    assert grafana.boards[UIDS[0]]["meta"]["folderUid"] == ""


def test_a_password_comes_from_the_environment(grafana, capsys, monkeypatch):
    grafana.login = "Basic " + base64.b64encode("admin:s3cret é€@".encode()).decode()
    monkeypatch.delenv("GRAFANA_TOKEN")
    url = os.environ["GRAFANA_URL"]
    monkeypatch.setenv("GRAFANA_URL", url.replace("//", "//admin:s3cret%20%C3%A9%E2%82%AC%40@"))
    assert pushed(capsys) == ["created"] * 4
    monkeypatch.setenv("GRAFANA_PASSWORD", "s3cret é€@")
    assert pushed(capsys, "--url", url + "/", "--datasource", "metrics") == ["updated"] * 4


@pytest.mark.parametrize(
    ("environment", "fault", "words"),
    [
        ({"GRAFANA_TOKEN": "s3cret-not"}, None, "refused the login"),
        ({"GRAFANA_TOKEN": "s3cret\nx"}, None, "characters that no token has"),
        ({"GRAFANA_URL": ""}, None, "give Grafana's address"),
        ({"GRAFANA_URL": "admin:s3cret@127.0.0.1"}, None, "must look like"),
        ({"GRAFANA_URL": "http://admin:s3cret/@127.0.0.1"}, None, "must look like"),
        ({}, (403, {"message": "s3cret"}), "role Editor"),
        ({}, (404, "s3cret"), "no Grafana API"),
        ({}, (502, "s3cret"), "status 502"),
        ({}, (200, "<h1>Sign in</h1>"), "login page"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(grafana, capsys, monkeypatch, environment, fault, words):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    grafana.fault = fault
    assert main(["dashboards", "push"]) == 1
    out, err = capsys.readouterr()
    assert (words in err, "s3cret" in out + err, grafana.boards) == (True, False, {})


def test_a_login_in_the_arguments_is_refused_and_so_is_a_grafana_that_has_gone(grafana, capsys):
    assert main(["dashboards", "push", "--url", os.environ["GRAFANA_URL"].replace("//", "//admin:s3cret@")]) == 1
    assert "--url takes no login" in capsys.readouterr().err
    with Grafana().serving() as gone:
        pass
    assert main(["dashboards", "push", "--url", gone]) == 1
    assert "cannot use Grafana at that address (ConnectionError)" in capsys.readouterr().err


@pytest.mark.skipif(not REAL.get("GRAFANA_URL"), reason="GRAFANA_URL is not set; this test writes to that Grafana")
def test_a_real_grafana_stores_the_dashboards_and_has_their_panels(capsys):
    pushed(capsys)
    assert not {"created", "updated"} & set(pushed(capsys))
    grafana = connect(None, REAL)
    installed = {plugin["id"] for plugin in grafana.client.GET("/plugins?type=panel")}
    for board in BOARDS.values():
        stored = grafana.dashboard.get_dashboard(board["uid"])["dashboard"]
        assert [panel["title"] for panel in panels_of(stored)] == [panel["title"] for panel in panels_of(board)]
        assert {panel["type"] for panel in panels_of(stored)} <= {"row", *installed}

"""Installing the dashboards in a Grafana. Its address and its answers may hold secrets, and reach no message."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from grafana_client import GrafanaApi
from grafana_client.client import GrafanaClientError, GrafanaException

from valuescope.dashboards.build import Dashboards
from valuescope.errors import ValuescopeError

FOLDER = "valuescope"
TIMEOUT = 30
_CAUSES = {
    0: f"Grafana gave no answer within {TIMEOUT} seconds",
    400: "Grafana refused a dashboard as invalid",
    401: "Grafana refused the login: set GRAFANA_TOKEN, or GRAFANA_USER and GRAFANA_PASSWORD",
    403: "this login may not write folders and dashboards; it needs the role Editor",
    404: "there is no Grafana API at that address",
    412: "Grafana has another folder or dashboard with the same name",
}


def connect(url: str | None, environment: Mapping[str, str]) -> GrafanaApi:
    if not (address := url or environment.get("GRAFANA_URL")):
        raise ValuescopeError("give Grafana's address with --url or in GRAFANA_URL")
    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https"):
        raise ValuescopeError("Grafana's address must look like https://grafana.example.org or http://127.0.0.1:3000")
    if url and parts.username is not None:
        raise ValuescopeError("--url takes no login: set GRAFANA_TOKEN, or GRAFANA_USER and GRAFANA_PASSWORD")
    if (token := environment.get("GRAFANA_TOKEN", "").strip()) and not re.fullmatch("[!-~]+", token):
        raise ValuescopeError("GRAFANA_TOKEN has characters that no token has")
    user = environment.get("GRAFANA_USER") or unquote(parts.username or "admin")
    password = environment.get("GRAFANA_PASSWORD") or unquote(parts.password or "")
    login = token or (password and (user.encode(), password.encode())) or None
    prefix = f"{parts.path.strip('/')}/".lstrip("/")
    return GrafanaApi(login, f"[{host}]" if ":" in host else host, port, prefix, parts.scheme, timeout=TIMEOUT)


def push(grafana: GrafanaApi, boards: Dashboards) -> Iterator[tuple[str, str]]:
    """Yields each dashboard's path and what became of it. One that has been moved stays in its folder."""
    try:
        for board in boards.values():
            yield f"/d/{board['uid']}", _install(grafana, board)
    except GrafanaException as error:
        cause = _CAUSES.get(error.status_code, f"Grafana answered with status {error.status_code}")
        raise ValuescopeError(cause) from None
    except (OSError, ValueError) as error:
        raise ValuescopeError(f"cannot use Grafana at that address ({type(error).__name__})") from None


def _install(grafana: GrafanaApi, board: dict[str, Any]) -> str:
    stored = _find(grafana.dashboard.get_dashboard, board["uid"], "dashboard") or {}
    meta = stored.get("meta", {})
    if meta.get("provisioned"):
        return "left alone, as it is provisioned from a file"
    if stored and board.items() <= stored["dashboard"].items():
        return "unchanged"
    if not stored and not _find(grafana.folder.get_folder, FOLDER, "uid"):
        grafana.folder.create_folder(FOLDER, FOLDER)
    folder = meta.get("folderUid", FOLDER)
    request = {"dashboard": board, "folderUid": folder, "overwrite": True, "message": "valuescope dashboards push"}
    _checked(grafana.dashboard.update_dashboard(request), "uid")
    return "updated" if stored else "created"


def _find(get: Callable[[str], Any], uid: str, key: str) -> dict[str, Any] | None:
    """To anyone but an administrator, Grafana may answer 403 for what does not exist."""
    try:
        return _checked(get(uid), key)
    except GrafanaClientError as error:
        if error.status_code in (403, 404):
            return None
        raise


def _checked(answer: Any, key: str) -> dict[str, Any]:
    if not isinstance(answer, dict) or key not in answer:
        raise ValuescopeError("the answer is not from Grafana's API; is there a login page in front of it?")
    return answer

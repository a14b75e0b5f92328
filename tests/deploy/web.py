"""Plain HTTP calls that never retry and never go through a proxy."""

import json
import urllib.parse
import urllib.request
from typing import Any

from tests.servers import PATIENCE_SECONDS

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch_json(address: str, path: str, **form: object) -> Any:
    """GET, or POST if there is a form."""
    body = urllib.parse.urlencode(form).encode() or None
    with _OPENER.open(f"http://{address}{path}", body, PATIENCE_SECONDS) as reply:
        return json.load(reply)

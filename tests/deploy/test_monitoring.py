"""A real Prometheus, with the shipped configuration, watches a real server."""

import json
import math
import re
import shutil

import pytest
import yaml

from tests.deploy.programs import DEPLOY, ROOT, eventually, free_addresses, run, running
from tests.deploy.web import fetch_json
from tests.toy import sentence_pairs
from tolka.service.telemetry.metrics import Metrics

PROMETHEUS = DEPLOY / "prometheus"
ALERTS = yaml.safe_load((PROMETHEUS / "alerts.yaml").read_text())["groups"][0]["rules"]
ALERT_NAMES = {rule["alert"] for rule in ALERTS}
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
METRIC_NAME = re.compile(r"\btolka_\w+")


def send_traffic(server):
    """A translation, a refusal and a warning."""
    german = sentence_pairs("de", "en")[0][0]
    for texts, source, status in (([german], "de", 200), ([german] * 5, "de", 400), (["Hello."], "en", 200)):
        assert server.http("/translate", {"q": texts, "source": source, "target": "en"}).status == status


def query(prometheus, expression):
    series = fetch_json(prometheus, "/api/v1/query", query=expression)["data"]["result"]
    return [float(each["value"][1]) for each in series]


@pytest.fixture(scope="module")
def prometheus(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    shutil.copytree(PROMETHEUS, folder, dirs_exist_ok=True)
    config = yaml.safe_load((folder / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [server.http_url.removeprefix("http://")]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    [address] = free_addresses(1)
    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}")
    with running("prometheus", *flags, cwd=folder):
        # A rate needs a series to be seen, and then to grow.
        send_traffic(server)
        eventually(lambda: query(address, "tolka_warnings_total"), "a first scrape")
        server.http("/translate", {"q": sentence_pairs("de", "en")[1][0], "source": "de", "target": "en"})
        send_traffic(server)
        eventually(lambda: query(address, "rate(tolka_warnings_total[5m]) > 0"), "a second scrape")
        yield address


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_dashboard_query_returns_numbers(prometheus, panel):
    for target in panel["targets"]:
        values = query(prometheus, target["expr"].replace("$__rate_interval", "5m").replace("$instance", ".*"))
        assert values and all(map(math.isfinite, values)), target["expr"]


def test_every_metric_that_an_alert_or_the_autoscaler_names_exists(prometheus):
    named = METRIC_NAME.findall(f"{ALERTS} {(DEPLOY / 'kubernetes/cpu/autoscaler.yaml').read_text()}")
    # A counter of failures is declared from the start, but may have no series until something fails.
    declared = fetch_json(prometheus, "/api/v1/metadata")["data"]
    assert named
    assert [name for name in named if name not in declared and name.removesuffix("_total") not in declared] == []
    assert query(prometheus, 'up{job="tolka"}') == [1]


def test_a_healthy_server_raises_no_alert(prometheus):
    def evaluated():
        rules = fetch_json(prometheus, "/api/v1/rules")["data"]["groups"][0]["rules"]
        return all((rule["health"], rule["state"]) == ("ok", "inactive") for rule in rules) and rules

    assert {rule["name"] for rule in eventually(evaluated, "every alert to be inactive")} == ALERT_NAMES


def test_promtool_finds_no_fault_in_the_metrics(server):
    send_traffic(server)
    assert run("promtool", "check", "metrics", input=server.http("/metrics").body.decode()) == ""


def test_promtool_accepts_the_configuration():
    assert f"{len(ALERTS)} rules found" in run("promtool", "check", "config", PROMETHEUS / "prometheus.yml")


def test_every_alert_fires_in_a_unit_test():
    assert "SUCCESS" in run("promtool", "test", "rules", PROMETHEUS / "alerts_test.yaml")
    tests = yaml.safe_load((PROMETHEUS / "alerts_test.yaml").read_text())["tests"]
    fired = {check["alertname"] for test in tests for check in test["alert_rule_test"] if "exp_alerts" in check}
    assert fired == ALERT_NAMES


def test_the_operations_page_covers_every_alert_and_metric():
    page = (ROOT / "docs/operations.md").read_text()
    metrics = {family.name for family in Metrics().registry.collect() if not family.name.startswith("tolka_process")}
    assert {name for name in ALERT_NAMES | metrics if f"`{name}" not in page} == set()

import re
from importlib.metadata import version
from pathlib import Path

from tolka.cli.main import tolka as group


def test_every_flag_of_serve_is_also_a_variable(monkeypatch):
    for flag in group.commands["serve"].params:
        assert "TOLKA_" + flag.opts[0][2:].upper().replace("-", "_") in str(flag.envvar)
    monkeypatch.setenv("TOLKA_MODEL", "my models/one, two")
    monkeypatch.setenv("TOLKA_GRPC_PORT", "1")
    monkeypatch.setenv("TOLKA_HTTP_PORT", "2")
    given = group.commands["serve"].make_context("serve", ["--http-port=3"]).params
    assert (given["models"], given["grpc_port"], given["http_port"]) == (("my models/one", "two"), 1, 3)


def test_the_manual_names_every_flag():
    pages = (Path(__file__).parents[3] / "docs" / name for name in ("cli.md", "models.md"))
    documented = {flag for page in pages for flag in re.findall(r"--[a-z-]+", page.read_text("utf-8"))}
    flags = {flag.opts[0] for command in group.commands.values() for flag in command.params}
    assert {flag for flag in flags if flag.startswith("--")} <= documented


def test_the_version_is_the_distributions(tolka):
    assert tolka("--version").stdout == f"tolka {version('tolka')}\n"

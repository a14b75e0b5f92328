import os
import pty
import subprocess
import termios

import pytest

from tests.servers import TOLKA, environment, running_server

HOUSE, HAUS = "The house is wonderful.", "Das Haus ist wunderbar."
GERMAN = "Dieser Satz ist schon auf Deutsch geschrieben und bleibt deshalb, wie er ist."


@pytest.fixture(scope="module")
def server(t5_bundle):
    with running_server("--model", t5_bundle, "--api-key", "key") as running:
        yield running


@pytest.fixture
def translate(tolka, server):
    def run(*arguments, **options):
        flags = ("--to", "de", "--server", server.grpc_address)
        return tolka("translate", *flags, *arguments, variables={"TOLKA_API_KEY": "key"}, **options)

    return run


def test_in_process_it_prints_the_translation_and_says_where_it_ran(tolka, t5_bundle):
    done = tolka("translate", "--to", "de", "--model", t5_bundle, HOUSE)
    assert (done.returncode, done.stdout) == (0, f"{HAUS}\n")
    assert done.stderr == f"tolka: ran on cpu: the bundle {t5_bundle} was made for the CPU\n"


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (f"\ufeff{HOUSE}\r\n\r\n{HOUSE}", f"{HAUS}\r\n\r\n{HAUS}"),
        (f"{HOUSE}\n", f"{HAUS}\n"),
        ("", ""),
    ],
)
def test_files_and_standard_input_as_people_save_them(translate, tmp_path, saved, expected):
    (tmp_path / "notes.txt").write_bytes(saved.encode())
    for done in (translate("--file", "notes.txt"), translate(stdin=saved.encode())):
        assert (done.returncode, done.stdout, done.stderr) == (0, expected, "")


def test_an_unknown_extension_is_refused_unless_it_is_called_text(translate, tmp_path):
    (tmp_path / "notes.en").write_text(HOUSE)
    refused = translate("--file", "notes.en")
    assert (refused.returncode, refused.stdout) == (2, "") and "--format text" in refused.stderr
    assert translate("--file", "notes.en", "--format", "text").stdout == HAUS


def test_the_input_is_never_overwritten(translate, tmp_path):
    source = tmp_path / "site/a.txt"
    source.parent.mkdir()
    source.write_text(HOUSE)
    (tmp_path / "soft.txt").symlink_to(source)
    (tmp_path / "hard.txt").hardlink_to(source)
    for file, output in (
        ("site/a.txt", "soft.txt"),
        ("site/a.txt", "hard.txt"),
        ("site/a.txt", "site"),
        ("site", "site/"),
    ):
        done = translate("--file", file, "--output", output)
        assert done.returncode == 2
        assert "overwrite" in done.stderr
    assert source.read_text() == HOUSE


def test_a_failure_leaves_the_old_output_and_a_success_keeps_its_permissions(translate, tmp_path):
    output = tmp_path / "out.txt"
    output.write_text("old")
    output.chmod(0o600)
    assert translate(HOUSE, "--from", "ja", "--output", output).returncode == 2
    assert output.read_text() == "old"
    assert translate(HOUSE, "--output", output).returncode == 0
    assert (output.read_text(), output.stat().st_mode & 0o777) == (f"{HAUS}\n", 0o600)
    assert list(tmp_path.iterdir()) == [output]


def test_a_glossary_term_comes_out_as_given(translate, tmp_path):
    (tmp_path / "terms.csv").write_text("house,Häuschen\n", "utf-8")
    assert "Häuschen" in translate(HOUSE, "--glossary", "terms.csv").stdout


def test_warnings_go_to_standard_error_and_fail_a_strict_run(translate):
    for flags, code in (((), 0), (("--strict",), 9)):
        done = translate(GERMAN, *flags)
        assert (done.returncode, done.stdout) == (code, f"{GERMAN}\n")
        assert "already_target_language" in done.stderr


def test_a_terminal_gets_a_progress_bar(server, tmp_path):
    (tmp_path / "a.txt").write_text(HOUSE)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*TOLKA, "translate", "--to=de", "--file=a.txt", "--server", server.grpc_address, "--api-key=key"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"a.txt: 100%" in shown.read(4096)
    assert done.stdout.decode() == HAUS


def test_a_missing_key_has_its_own_exit_code(tolka, server):
    done = tolka("translate", "--to", "de", "--server", server.grpc_address, HOUSE)
    assert (done.returncode, done.stderr) == (5, "tolka: This server needs an API key. Ask its operator for one.\n")


def test_an_output_with_a_closing_slash_is_a_folder(tolka, t5_bundle, tmp_path):
    (tmp_path / "a.txt").write_text("The house is wonderful.")
    tolka("translate", "--to=de", "--model", t5_bundle, "--file=a.txt", "--output=new/")
    assert (tmp_path / "new/a.txt").read_text() == "Das Haus ist wunderbar."


def test_a_file_that_is_open_for_appending_keeps_its_text(tolka, t5_bundle, tmp_path):
    (tmp_path / "log").write_text("Kept.\n")
    with (tmp_path / "log").open("a") as log:
        tolka(
            "translate", "--to=de", "--model", t5_bundle, f"--output=/dev/fd/{log.fileno()}", "The house is wonderful."
        )
    assert (tmp_path / "log").read_text() == "Kept.\nDas Haus ist wunderbar.\n"

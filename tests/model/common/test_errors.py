import os
import subprocess
import sys
import tomllib
from importlib import import_module, metadata
from pathlib import Path

import pytest

from mclnn.model.common.errors import Parser, UsageError, run_command
from mclnn.model.common.schema import parse, read_toml
from mclnn.stream.settings import Settings
from tests.rigs import needs

COMMANDS = tomllib.loads((needs.ROOT / "pyproject.toml").read_text())["project"]["scripts"]


def script(body):
    """The arguments that run `body` as a command."""
    code = f"""import logging, warnings
from mclnn.model.common.errors import run_command
raise SystemExit(run_command("probe", lambda: exec({body!r})))"""
    return [sys.executable, "-c", code]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_tells_its_version_and_ends_its_help_with_examples(name, capsys):
    main = import_module(COMMANDS[name].split(":")[0]).main
    for flag in ("--version", "--help"):
        with pytest.raises(SystemExit, match="0"):
            main([flag])
    version, *shown = capsys.readouterr().out.splitlines()
    assert version == f"{name} {metadata.version('mclnn')}"
    assert shown[shown.index("examples:") + 1].startswith(f"  {name}")


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        (lambda: Path("loop").read_text(), "loop: Too many levels of symbolic links"),
        (lambda: Path("caf\udce9").read_text(), r"caf\udce9: No such file"),
        (lambda: "caf\udce9".encode(), r"'caf\udce9' is not valid utf-8"),
        (lambda: Path("~$rec.wav").expanduser(), "home directory"),
        (lambda: round(1e308 * 16_000), "infinity"),
    ],
)
def test_any_failure_is_one_line_and_status_1(failing, cause, capsys):
    Path("loop").symlink_to("loop")
    assert run_command("probe", failing) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("probe: ")
    assert cause in line


@pytest.mark.parametrize(("redirection", "cause"), [(">&-", "is closed"), (">/dev/full", "space")])
def test_output_that_is_lost_gives_status_1(redirection, cause):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *script("print('heard')")]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True)


def test_warnings_that_nobody_reads_hold_nothing_up():
    body = """for number in range(2_000):
    logging.getLogger("mclnn").warning("x" * 100)
    logging.getLogger("a library").warning("y" * 100)
    warnings.warn(f"{number:0100}")
print("done")"""
    unread, full = os.pipe()
    with open(unread), open(full):  # noqa: PTH123
        assert subprocess.check_output(script(body), stderr=full, timeout=60) == b"done\n"


def test_settings_without_an_end_are_refused():
    with pytest.raises(UsageError, match="/dev/zero is not a settings file"):
        read_toml(Path("/dev/zero"))


def test_a_misplaced_url_is_not_quoted_with_its_token():
    url = "tgram://123:TOKEN/9"
    with pytest.raises(UsageError, match=r"--notfy tgram://\*\*\*; see"):
        Parser().parse_args(["--notfy", url])
    with pytest.raises(UsageError, match=r"alerts.0 cannot be 'tgram://\*\*\*':"):
        parse(Settings, {"alerts": [url]}, "config.toml")

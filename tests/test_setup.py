"""Which Python scripts/setup.sh makes its environment with."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.rigs import needs


def python_named(path, version):
    """Ours, claiming that version. Asked for an environment, it only notes that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"""#!{sys.executable}
import sys
sys.version_info, flag, code, sys.argv[1:] = {version}, *sys.argv[1:3], sys.argv[3:]
exec(code) if flag == "-c" else print("made by {path.name}", *sys.argv[1:-1])
"""
    )
    path.chmod(0o755)


def make_environment():
    script = f"root={Path.cwd()}; source {needs.ROOT}/scripts/setup.sh; make_environment"
    command = [shutil.which("bash"), "-euc", script]
    return subprocess.run(command, env={"PATH": "bin"}, capture_output=True, text=True)


def test_a_python_with_no_wheels_is_passed_over_and_its_environment_is_made_again():
    python_named(Path("bin/python3"), (3, 15))
    python_named(Path(".venv/bin/python"), (3, 15))
    refusal = make_environment()
    assert refusal.returncode == 1
    assert "Python 3.11 to 3.14" in refusal.stderr
    assert "32-bit" in refusal.stderr
    python_named(Path("bin/python3.13"), (3, 13))
    assert "made by python3.13 --clear" in make_environment().stderr
    python_named(Path(".venv/bin/python"), (3, 13))
    assert make_environment().stderr == ""

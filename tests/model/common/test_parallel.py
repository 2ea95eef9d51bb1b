import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.rigs import needs
from tests.rigs.commands import until

needs.module("joblib")

COMMAND = """import pathlib, time
from joblib import Parallel, delayed
from mclnn.model.common import errors, parallel

def job(name):
    pathlib.Path(name).touch()
    time.sleep(600)

def command():
    with parallel.workers(2, None):
        Parallel(batch_size=1)(delayed(job)(name) for name in "ab")

raise SystemExit(errors.run_command("probe", command))"""


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_no_worker_outlives_its_command(number, status):
    with subprocess.Popen([sys.executable, "-c", COMMAND], stderr=subprocess.DEVNULL) as command:
        until(lambda: Path("a").exists() and Path("b").exists(), 120)
        children = psutil.Process(command.pid).children(recursive=True)
        assert len(children) >= 2
        command.send_signal(number)
        try:
            until(lambda: not any(map(alive, children)), 60)
        finally:
            for child in filter(alive, children):
                child.kill()
    assert command.returncode == status

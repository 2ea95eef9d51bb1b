"""How soon a running listener obeys: a change of its settings or its model, and a signal."""

import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from mclnn.export.modelfile import model_path
from tests.rigs.commands import Listening, until
from tests.rigs.sounds import RAW

from . import USERS_ENVIRONMENT
from .report import machine, row

TURNS = 5
RELOAD_SECONDS, STOP_SECONDS = 2, 3  # as the docs promise


def slowest_reload(listener: Listening, change: Callable[[int], object]) -> float:
    delays = []
    for turn in range(TURNS):
        time.sleep(0.13 * turn)  # so that changes fall at different moments between two looks
        said, began = len(listener.errors), time.monotonic()
        change(turn)
        until(lambda said=said: any("reloaded the" in line for line in listener.errors[said:]))
        delays.append(time.monotonic() - began)
    return max(delays)


def main() -> None:
    """The source sends nothing, which is the worst case: no audio wakes the loop."""
    machine()
    with tempfile.TemporaryDirectory() as folder:
        config, model = Path(folder, "config.toml"), Path(folder, "model.onnx")
        config.write_text("version = 1")
        shutil.copy(model_path("default"), model)
        flags = ("--config", config, "--model", model, "--history", Path(folder, "history"))
        with Listening("-", *RAW, *flags, env=USERS_ENVIRONMENT) as listener:
            listener.expect(state="lost")
            changes = {
                "the settings": lambda turn: config.write_text(f"rules.hold_seconds = {turn + 4}"),
                "the model": lambda _: shutil.copy(model_path("default"), model),
            }
            for name, change in changes.items():
                seconds = slowest_reload(listener, change)
                row(f"reloading {name}, slowest of {TURNS}", f"{seconds:.2f} s of {RELOAD_SECONDS}")
            began = time.monotonic()
            listener.stop(signal.SIGTERM)
            row("SIGTERM to exit", f"{time.monotonic() - began:.2f} s of {STOP_SECONDS}")


if __name__ == "__main__":
    main()

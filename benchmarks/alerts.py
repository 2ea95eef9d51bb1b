"""How long a notice takes from its `start` line to a subscriber of a local ntfy server.

A second route never answers, to show that it delays nothing.
"""

import argparse
import http.client
import json
import socket
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np

from tests.rigs import sounds
from tests.rigs.commands import Listening
from tests.rigs.receivers import Ntfy
from tests.rigs.servers import HOST

from .report import machine, row

TARGET_SECONDS = 0.3


def delays(folder: Path, count: int) -> list[float]:
    siren, lull = sounds.pcm(sounds.sound("siren", after=0)), sounds.pcm(sounds.hiss(8))
    with (
        Ntfy() as ntfy,
        socket.create_server((HOST, 0)) as mute,
        closing(http.client.HTTPConnection(HOST, ntfy.port, timeout=30)) as subscriber,
    ):
        (folder / "config.toml").write_text(f"""
            [[alerts]]
            labels = ["siren"]
            cooldown_seconds = 0
            notify = ["ntfy://{HOST}:{mute.getsockname()[1]}/dead", "{ntfy.url("phone")}"]
        """)
        subscriber.request("GET", "/phone/json")
        notices = (line for line in subscriber.getresponse() if "title" in json.loads(line))
        seconds = []
        with Listening("-", *sounds.RAW, cwd=folder) as listener:
            listener.write(lull)
            listener.expect(state="listening")
            for number in range(1, count + 1):
                listener.write(siren)
                next(notices)
                arrived = time.time()
                # The line's own clock is the moment of the decision, before it is printed.
                start = listener.expect(number, type="start", label="siren")
                seconds.append(arrived - datetime.fromisoformat(start["clock"]).timestamp())
                listener.write(lull)
                listener.expect(number, type="end", label="siren")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notices", type=int, default=20)
    machine()
    with tempfile.TemporaryDirectory() as folder:
        seconds = delays(Path(folder), parser.parse_args().notices)
    row("from the line to the subscriber, median", f"{np.median(seconds) * 1e3:.0f} ms")
    row(f"the slowest of {len(seconds)}", f"{max(seconds) * 1e3:.0f} ms")
    return 0 if max(seconds) <= TARGET_SECONDS else 1


if __name__ == "__main__":
    raise SystemExit(main())

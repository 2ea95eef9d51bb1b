"""What the page costs the listener, how soon that exits, and how quick a large history is."""

import argparse
import os
import signal
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import numpy as np

from mclnn.export.modelfile import load_model
from mclnn.stream.messages import now
from mclnn.stream.sources.demo import demo_audio
from tests.rigs import histories
from tests.rigs.commands import Listening
from tests.rigs.page import Served, open_request, page_url
from tests.rigs.sounds import RATE, RAW, pcm

from . import USERS_ENVIRONMENT
from .meter import Meter
from .report import machine, row

BLOCK_SECONDS = 0.1
WARM_UP_BLOCKS = 20
CASES = ("history and clips, without the page", "the page, with no viewer", "with one viewer")


def cost(folder: Path, sources: int, seconds: int) -> None:
    """The three cases run side by side on the same audio, so that they meet the same machine."""
    audio, size = demo_audio(), round(BLOCK_SECONDS * RATE)
    blocks = [pcm(audio[start : start + size]) for start in range(0, len(audio) - size, size)]
    with ExitStack() as stack:
        listeners, pipes = [], []
        for case in range(len(CASES)):
            (own := folder / f"{sources}-{case}").mkdir()
            paths = [own / f"pipe{number}" for number in range(sources)]
            for path in paths:
                os.mkfifo(path)
            (own / "config.toml").write_text('web.folder = "."')
            flags = ("--web", "0") if case else ("--history", "history.sqlite", "--clips", "clips")
            listener = Listening(*paths, *RAW, *flags, cwd=own, env=USERS_ENVIRONMENT)
            listeners.append(stack.enter_context(listener))
            pipes.append([stack.enter_context(path.open("wb", 0)) for path in paths])
        watched = listeners[-1]
        feed = open_request(page_url(watched), "/api/live")
        threading.Thread(target=deque, args=(feed, 0), daemon=True).start()
        began = time.monotonic()
        for tick in range(WARM_UP_BLOCKS + round(seconds / BLOCK_SECONDS)):
            if tick == WARM_UP_BLOCKS:
                meters = [Meter(listener.process.pid) for listener in listeners]
            time.sleep(max(0, began + tick * BLOCK_SECONDS - time.monotonic()))
            for own_pipes in pipes:
                for number, pipe in enumerate(own_pipes):
                    pipe.write(blocks[(tick + 7 * number) % len(blocks)])
        shares = [meter.share() for meter in meters]
        for case, share, meter in zip(CASES, shares, meters, strict=True):
            added = f"{share - shares[0]:+.2%}"
            row(f"{sources} live: {case}", f"{share:.2%} ({added}), {meter.megabytes():.0f} MB")
        began = time.monotonic()
        watched.stop(signal.SIGTERM)
        row(f"{sources} live: SIGTERM to exit, with a viewer", f"{time.monotonic() - began:.2f} s")


def history(folder: Path, events: int) -> None:
    with Served(folder / "history", load_model()) as served:
        histories.fill(served.history, events, days=365)
        histories.store(served.history, [histories.event("scream", now() - timedelta(365))])
        for what, query in {
            "the last day": "since=24h",
            "30 days": "since=30d",
            "all time": "",
            "all time, one label and source": "label=siren&source=hall",
            "all time, a label that was heard once": "label=scream",
        }.items():
            figures = []
            for route in ("events", "timeline"):
                times = []
                for _ in range(3):
                    began = time.process_time()
                    assert served.ask(f"/api/{route}?{query}").status == 200
                    times.append(time.process_time() - began)
                figures.append(f"{route} {np.median(times):.2f} s")
            row(f"{events:,} events, CPU time: {what}", ", ".join(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("cost", "history"))
    parser.add_argument("--seconds", type=int, default=30, help="of audio, for each cost")
    parser.add_argument("--events", type=int, default=1_000_000)
    arguments = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "history":
            for sources in (1, 64):
                cost(Path(folder), sources, arguments.seconds)
        if arguments.only != "cost":
            history(Path(folder), arguments.events)


if __name__ == "__main__":
    main()

"""What one correction of a false alert cures and costs, on the scenes of tools/home.py."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from mclnn.export.modelfile import Model, load_model
from mclnn.model.network.architecture import BACKGROUND
from mclnn.stream import classify
from mclnn.stream.settings import Settings
from mclnn.stream.teach.examples import Example
from mclnn.stream.teach.preview import Announcer
from mclnn.stream.teach.proposals import propose

from .data import shared_tool
from .report import machine, row

RATE = 16_000
LEAD_SECONDS, TAIL_SECONDS = 6, 2  # heard again around each alert


class Alert(NamedTuple):
    """An alert that the uncorrected model raised."""

    label: str
    kind: str  # of the sound that raised it
    recording: int  # its number within that kind
    take: int  # which of the scenes of everyday sounds; -1 for a true alert
    excerpt: np.ndarray
    clip: np.ndarray  # as --clips would save it


def alerts_in(name: str, scene: np.ndarray, truths: list[Any], take: int, home: Any) -> list[Alert]:
    """The false alerts of an everyday scene; in the others, the first alert of each true sound."""
    scene = np.clip(scene, -1, 1).astype(np.float32)
    events, cut = classify(scene, rate=RATE, model=name).events, Settings().clips
    ends = {event.id: event.time for event in events if event.type == "end"}
    onsets, alerts, found = [onset for _, onset, _ in truths], [], set()

    def part(start: float, end: float) -> np.ndarray:
        return scene[max(0, round(start * RATE)) : round(end * RATE)].copy()

    for event in events:
        if event.type != "start" or event.label not in home.ALERTS:
            continue
        index = max(0, int(np.searchsorted(onsets, event.decided)) - 1)
        (kind, recording), _, offset = truths[index]
        if take < 0 and (kind != event.label or index in found or event.decided > offset + 2):
            continue
        found.add(index)
        # A true alert counts only if it comes in time, so its excerpt ends when that time is up.
        last = offset if take < 0 else max(ends[event.id], event.decided)
        excerpt = part(event.time - LEAD_SECONDS, last + TAIL_SECONDS)
        clip = part(event.time - cut.before_seconds, ends[event.id] + cut.after_seconds)
        alerts.append(Alert(event.label, kind, recording, take, excerpt, clip))
    return alerts


def gather(name: str, split: str, takes: int) -> tuple[list[Alert], int]:
    """Every alert, and the number of true sounds. Take 0 is home.py's own everyday scene."""
    home = shared_tool("home")
    clips, room = home.shared_clips(split), home.Room(split, 0)
    numbered = {kind: [((kind, n), x) for n, x in enumerate(clips[kind])] for kind in clips}
    true = [one for kind in home.ALERTS for one in numbered[kind]] * home.TAKES
    others = [one for kind in clips if kind not in home.ALERTS for one in numbered[kind]]
    alerts = []
    for talk in (None, clips):
        alerts += alerts_in(name, *home.stage(true, room, talk=talk), -1, home)
    for take in range(takes):
        alerts += alerts_in(name, *home.stage(others, room, lead=RATE), take, home)
    return alerts, 2 * len(true)


def gone(model: Model, alerts: list[Alert]) -> list[bool]:
    announcer = Announcer(model)
    return [alert.label not in announcer.labels(alert.excerpt) for alert in alerts]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / max(1, len(outcomes)):.0%} ({sum(outcomes)} of {len(outcomes)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--takes", type=int, default=3, help="everyday scenes, in other rooms")
    given = parser.parse_args()
    machine()
    model = load_model(given.model)
    alerts, sounds = gather(given.model, given.split, given.takes)
    # An alert that its excerpt does not raise again could not be told from a cured one.
    alerts = [alert for alert, lost in zip(alerts, gone(model, alerts), strict=True) if not lost]
    true = [alert for alert in alerts if alert.take < 0]
    false = [alert for alert in alerts if alert.take >= 0]
    first = [alert for alert in false if alert.take == 0]
    itself, same, like, lost, seconds, every = [], [], [], [], [], model
    with tempfile.TemporaryDirectory() as folder:
        for alert in first:
            soundfile.write(path := Path(folder, "clip.flac"), alert.clip, RATE)
            began = time.process_time()
            corrected = propose(model, BACKGROUND, [Example(path, None, alert.label)]).model
            seconds.append(time.process_time() - began)
            kin = [one for one in false if one[:2] == alert[:2] and one is not alert]
            itself += gone(corrected, [alert])
            same += gone(corrected, [one for one in kin if one.recording == alert.recording])
            like += gone(corrected, [one for one in kin if one.recording != alert.recording])
            lost.append(gone(corrected, [one for one in true if one.label == alert.label]))
            every = propose(every, BACKGROUND, [Example(path, None, alert.label)]).model
    points = [100 * sum(one) / sounds for one in lost]
    row("false alerts, each corrected alone", str(len(first)))
    row("cured: that alert", share(itself))
    row("cured: the same recording, in other rooms", share(same))
    row("cured: other recordings of that kind, as that label", share(like))
    row("recall lost", f"{np.mean(points):.2f} points, at most {max(points):.1f}")
    row("true alerts of the corrected label lost", share([x for one in lost for x in one]))
    row("CPU time of a correction", f"{np.median(seconds):.1f} s")
    later = [alert for alert in false if alert.take > 0]
    row("all of them together: false alerts cured in other rooms", share(gone(every, later)))
    row("all of them together: recall lost", f"{100 * sum(gone(every, true)) / sounds:.1f} points")


if __name__ == "__main__":
    main()

"""What each part of the event rule is worth: the validation scenes, heard with it and without.

Give it a model that has not learned from the validation clips, exported from RUN/validated.pt.
"""

import argparse
import json
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from mclnn.export.modelfile import Description, load_model
from mclnn.stream.messages import Decisions
from mclnn.stream.session.loop import hear
from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.settings.rules import UNKNOWN_SOUND
from mclnn.stream.sources.file import File
from mclnn.stream.stages import detector
from mclnn.stream.stages.rules import rules_for
from mclnn.stream.stages.source_stages import Extras

from .data import make_scene, shared_tool
from .report import row

scene, home = shared_tool("scene"), shared_tool("home")

# For each constant, the value that switches its part off.
WITHOUT = {
    "STEADY_DOUBT": 0,
    "RIVAL_DOUBT": 0,
    "BACKDROP_DOUBT": 0,
    "RELEASE": 1,
    "FADE_DB": 999,
    "BACKDROP_SECONDS": 0.1,
    "RECENT_SECONDS": 0.1,
    "RISE_DB": 0,
    "FLOOR_DB_PER_SECOND": 0,
    "ONSET_GAP_SECONDS": 0,
}
Votes = dict[str, list[Decisions]]  # by the recording's name


def make_scenes(folder: Path) -> None:
    make_scene(folder / "scene", 4)
    home.make(folder / "home", home.shared_clips("valid"), scene.Room("valid", 0))


def votes_of(model_name: str, folder: Path) -> Votes:
    sources = [File(path.stem, path) for path in sorted(folder.glob("*/*.flac"))]
    votes: Votes = {source.name: [] for source in sources}
    for message in hear(load_model(model_name), Settings(), sources, Extras(decisions=True)):
        if isinstance(message, Decisions):
            votes[message.source].append(message)
    return votes


def events(votes: Votes, description: Description, settings: Settings) -> dict[str, list[Any]]:
    """For each recording, the label, the time of decision, the onset and the end of each event."""
    rules, found = rules_for(settings, SourceSettings(input="scene"), description), {}
    for name, steps in votes.items():
        rule = detector.Detector(description, rules)
        changes = [
            one for step in steps for one in rule.push(step.time, step.votes, step.levels_db)
        ]
        found[name], on = [], {}
        for one in changes + rule.close(steps[-1].time):
            if one.type == "start":
                on[one.label] = [one.label, one.decided, one.time]
                found[name].append(on[one.label])
            else:
                on[one.label].append(one.time)
    return found


def figures(found: dict[str, list[Any]], folder: Path) -> str:
    in_home, in_scene = (
        json.loads((folder / one / "truth.json").read_text()) for one in ("home", "scene")
    )
    alerts = {name: [one[:2] for one in found[name] if one[0] in home.ALERTS] for name in in_home}
    named, quiet = (
        [one[:2] for one in found[name] if one[0] not in (*scene.NOT_ALARMS, UNKNOWN_SOUND)]
        for name in ("events", "quiet")
    )
    at_home, on_scene = home.score(in_home, alerts), scene.figures(in_scene, named, len(quiet))
    errors = [
        (abs(began - onset), abs(ended - offset))
        for kind, onset, offset in in_home["alone"]
        for label, decided, began, ended in found["alone"]
        if label == kind and onset <= decided <= offset + scene.GRACE_SECONDS
    ]
    onset_error, end_error = map(fmean, zip(*errors, strict=True))
    return (
        f"home F1 {at_home['alone']['f1']:.3f} and {at_home['talk']['f1']:.3f}, "
        f"{at_home['everyday']['false_alerts_per_hour']:.1f} false an hour; "
        f"scene F1 {on_scene['f1']:.3f} at {on_scene['median_delay_s']:.2f} s, "
        f"{on_scene['false_alarms_per_hour']:.0f} false an hour; "
        f"onsets {onset_error:.2f} s off, and ends {end_error:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    model_name = parser.parse_args().model
    description = load_model(model_name).description
    trials: dict[str, AbstractContextManager[Any]] = {"the whole rule": nullcontext()}
    trials |= {
        f"without {name}": patch.object(detector, name, off) for name, off in WITHOUT.items()
    }
    with tempfile.TemporaryDirectory() as name:
        make_scenes(folder := Path(name))
        votes = votes_of(model_name, folder)
        for title, trial in trials.items():
            with trial:
                row(title, figures(events(votes, description, Settings()), folder))


if __name__ == "__main__":
    main()

"""mclnn-teach"""

import argparse
import logging
import os
import shlex
import sys
from datetime import datetime
from pathlib import Path

from ...export.lessons import Note, notes_of
from ...export.modelfile import Model, load_model
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, Parser, UsageError, run_command
from ...model.common.stderr import standard_error
from ...model.common.text import printable
from ...model.data.datasets import audio_files
from ...model.devices import template_of
from ...model.network.architecture import BACKGROUND
from ..data_folder import data_folder
from ..settings import Settings
from ..sources.devices import choose_device, list_devices
from ..sources.microphone import Microphone
from .api import model_to_build_on
from .examples import Example
from .guide import USUAL_EXAMPLES, Guide, sketch
from .in_use import newer_base
from .learning import Learner
from .limits import check_limits
from .moving import ExamplesMissing, Places, move
from .preview import Preview
from .proposals import Proposal, label_meant, method_for, propose, propose_removal, propose_undo
from .saving import check_nothing_is_lost, save

PROGRAM = "mclnn-teach"
LATEST = "latest"
SHOWN_CHANGES = 10
EXAMPLES = {
    "front_door ring.m4a -o home.onnx": "learn a device, such as a doorbell, from one take",
    "kettle --device 0 -o home.onnx": "record a sound, as often as it takes, and learn it",
    "background alarm.flac --clips clips --preview": "see what curing a false alarm would do",
    "--undo -o home.onnx": "take the latest lesson back",
    "--move-to default -o home.onnx": "learn every lesson again, on the newest default model",
}

log = logging.getLogger("mclnn")


def _parser() -> Parser:
    description = "Teach a model a device or another sound, or cure a false alarm."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("the lesson").add_argument
    add("label", nargs="?", metavar="LABEL", help=f"its name; '{BACKGROUND}' cures a false alarm")
    add("files", nargs="*", type=Path, metavar="FILE", help="recordings of it; or none, to record")
    add("--device", metavar="N|NAME", help="the microphone to record from")
    add("--examples", type=int, metavar="N", help="how many to record (1 of a device, or else 5)")
    add(
        "--method",
        choices=["auto", "device", "examples"],
        default="auto",
        help="match its pitches and rhythm, or learn it from examples (auto)",
    )
    add = parser.add_argument_group("the model").add_argument
    add("--model", metavar="NAME|FILE", help="the model to build on (that of -o, or the default)")
    add("-o", "--output", type=Path, metavar="FILE.onnx", help="the model to write")
    add = parser.add_argument_group("before it is written").add_argument
    add("--preview", action="store_true", help="show the effect, and write nothing")
    add("--clips", type=Path, metavar="DIR", help="show which of these clips would change")
    add("--force", action="store_true", help="ask nothing, and write even a failed lesson")
    add = parser.add_argument_group("earlier lessons").add_argument
    add("--list", action="store_true", help="list what --model was taught")
    add("--undo", nargs="?", const=LATEST, metavar="ID", help="take back the latest, or this one")
    add("--remove", action="store_true", help="take back every lesson for LABEL")
    add("--move-to", nargs="?", const="default", metavar="MODEL", help="move them to another base")
    return parser


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = _parser()
    given = parser.parse_intermixed_args(argv)
    of_earlier = given.undo or given.move_to
    if given.list:
        if given.label or given.output or given.remove or of_earlier:
            parser.error("--list takes only --model FILE")
        return given
    if of_earlier and given.label:
        parser.error("--undo takes a lesson's id from --list, and like --move-to takes no LABEL")
    if not (of_earlier or (given.label or "").strip()) or not (given.output or given.preview):
        parser.error(f"give {'' if of_earlier else 'a LABEL and '}-o FILE.onnx")
    if given.label and Path(given.label).suffix and os.path.isfile(given.label):  # noqa: PTH113
        parser.error(f"{given.label} is a file; give the sound's name first")
    if sum(map(bool, (given.files, given.device, given.remove, given.undo, given.move_to))) > 1:
        parser.error("give only one of files, --device, --remove, --undo and --move-to")
    if given.examples is not None and given.examples < 1:
        parser.error("--examples must be 1 or more")
    if len({os.path.realpath(path) for path in given.files}) < len(given.files):
        parser.error("a file is given twice; each example must be another recording")
    return given


def teach(argv: list[str] | None) -> None:
    given = parse_arguments(argv)
    model, file = model_to_build_on(given.model, given.output)
    if given.list:
        return _list(model, file)
    if (given.undo or given.move_to) and not model.description.taught:
        raise UsageError(f"{model.name} was taught nothing; name the taught file with --model")
    if given.output and not (given.files or given.preview):  # before anyone records a sound
        check_nothing_is_lost(given.output, model)
    if given.move_to:
        taught, audio = _moved(model, file, given)
    else:
        proposal = _proposal(model, given)
        taught, audio, preview = proposal.model, proposal.audio, proposal.preview
        if preview.failure and not (given.force or given.preview):
            failure = f"The lesson failed. {preview.failure} Nothing is written without --force."
            raise MclnnError(failure)
        if given.output and not given.preview:
            check_nothing_is_lost(given.output, model, taught)
        _show(proposal)
        if not (given.preview or given.force or preview.undo or _agreed(preview)):
            return _say("Nothing is written.")
    if given.preview:
        return _say("Nothing is written.")
    save(taught, given.output, start=model, start_file=file, audio=audio)
    _say(f"Next: mclnn-listen --model {shlex.quote(str(given.output))}")


def _proposal(model: Model, given: argparse.Namespace) -> Proposal:
    paths = audio_files(given.clips) if given.clips else []
    kept = [Example(path) for path in sorted(paths, key=lambda path: -path.stat().st_mtime)]
    if given.undo:
        lesson_id = notes_of(model)[-1].id if given.undo == LATEST else given.undo
        return propose_undo(model, lesson_id, kept)
    label = label_meant(model, given.label)
    if given.remove:
        return propose_removal(model, label, kept)
    examples = [Example(path) for path in given.files] or _recorded(model, label, given)
    return propose(model, label, examples, kept, given.method)


def _recorded(model: Model, label: str, given: argparse.Namespace) -> list[Example]:
    notes, count = notes_of(model), given.examples
    method = method_for(model, notes, label, given.method)
    check_limits([] if method == "auto" else notes, label, "device", count or 1)
    try:
        device = choose_device(list_devices(), given.device)
    except UsageError:
        raise
    except MclnnError as error:
        cause = str(error).partition("; ")[0]
        raise MclnnError(f"{cause}; give the examples as files instead") from error
    rate = model.description.front_end.rate
    guide = Guide(Microphone(device.name, device), rate)
    if label == BACKGROUND:
        recordings = [guide.background()]
    else:
        count = count or {"auto": None, "device": 1, "examples": USUAL_EXAMPLES}[method]
        recordings = guide.examples(label, count, is_enough=lambda take: bool(template_of(take)))
    return [Example(samples, rate, name=device.name) for samples in recordings]


def _moved(model: Model, file: Path, given: argparse.Namespace) -> tuple[Model, dict[str, Floats]]:
    old, new = Learner(model), Learner(load_model(given.move_to))
    own = {lesson.note.id for lesson in new.lessons}
    lessons = [*new.lessons, *(one for one in old.lessons if one.note.id not in own)]
    folders = [given.clips, data_folder(Settings()) / "clips"]
    try:
        moved = move(old, lessons, new, Places(file, [one for one in folders if one]))
    except ExamplesMissing as error:
        raise MclnnError(
            f"{model.name} stays as it is, because {error}. Name their folder with --clips DIR, "
            "or take each back with --undo ID and teach it again"
        ) from error
    count = len(old.lessons)
    _say(f"Moved {count} lesson{'s' * (count > 1)} to {given.move_to}.")
    return moved


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _show(proposal: Proposal) -> None:
    preview, excerpts = proposal.preview, proposal.excerpts
    is_sound = preview.lesson["label"] != BACKGROUND
    origins = [excerpt.note.origin for excerpt in excerpts]
    for origin in dict.fromkeys(one for one in origins if is_sound and origins.count(one) > 1):
        _say(f"Found {origins.count(origin)} examples in {origin}:")
        for one in (one for one in excerpts if one.note.origin == origin):
            shape = sketch(one.samples, proposal.model.description.front_end.rate)
            _say(f"  at {one.start_seconds:5.1f} s  {shape}")
    _say(f"The lesson failed. {preview.failure}" if preview.failure else preview.headline)
    if preview.held_back and is_sound:
        _say(f"While it is heard, it holds back: {', '.join(preview.held_back)}")
    if preview.checked:
        _say(f"{len(preview.changes)} of the {preview.checked} clips that were tried change.")
    for change in preview.changes[:SHOWN_CHANGES]:
        before, after = (", ".join(one) or "nothing" for one in (change.before, change.after))
        _say(f"  {change.path}: {before} -> {after}")
    for warning in preview.warnings:
        log.warning("%s", warning)


def _agreed(preview: Preview) -> bool:
    """A user at a terminal is asked before an alert is weakened. A script is only warned."""
    if not (preview.weakened and sys.stdin.isatty() and sys.stdout.isatty()):
        return True
    standard_error.drain()  # the warning must come before the question
    print(printable(f"Weaken {', '.join(preview.weakened)}? [y/N] "), end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _list(model: Model, file: Path) -> None:
    description, notes = model.description, notes_of(model)
    if not notes:
        _say(f"{model.name} has no taught sounds")
    for label in description.taught:
        own = [note for note in notes if note.label == label]
        count = sum(note.count for note in own)
        threshold = "" if label == BACKGROUND else f", threshold {description.thresholds[label]}"
        _say(f"{label}: {count} example{'s' * (count > 1)}{threshold}")
        for note in own:
            _say(f"  {_row(note)}")
    if advice := newer_base(str(file), description):
        log.warning("%s", advice)


def _row(note: Note) -> str:
    made = note.made and f"{datetime.fromisoformat(note.made).astimezone():%Y-%m-%d %H:%M}"
    kind = "device" if note.method == "device" else ""
    mistaken = f"not {', '.join(note.mistaken)}" if note.mistaken else ""
    return "  ".join(filter(None, [note.id, made, kind, mistaken, " ".join(note.origins)]))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: teach(argv))

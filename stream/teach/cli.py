"""mclnn-teach"""

import argparse
import logging
import os
import shlex
import sys
from datetime import datetime
from pathlib import Path

from ...export.modelfile import Model, load_model, model_path
from ...model.audio.frontend import Floats
from ...model.common.errors import MclnnError, Parser, UsageError, run_command
from ...model.common.stderr import standard_error
from ...model.common.text import printable
from ...model.data.datasets import audio_files
from ..sources.devices import choose_device, list_devices
from ..sources.microphone import Microphone
from .corrections import (
    NOTHING,
    Clip,
    Preview,
    Proposal,
    check_not_shipped,
    corrections_of,
    label_meant,
    propose_lesson,
    propose_removal,
    propose_undo,
    write_model,
)
from .examples import find_examples, read_recording
from .guide import Guide, sketch
from .teacher import MIN_EXAMPLES, Recording, Teacher

PROGRAM = "mclnn-teach"
LATEST = "latest"
SHOWN_CHANGES = 10
EXAMPLES = {
    "kettle --device 0 -o home.onnx": "record a new sound five times, and learn it",
    "kettle phone.m4a -o home.onnx": "learn it from a recording that holds it several times",
    "dog one.wav --model home.onnx -o home.onnx": "improve a label that the model knows",
    "background alarm.flac --clips clips --preview": "see what curing a false alarm would do",
    "--undo --model home.onnx -o home.onnx": "take the latest lesson back",
}

log = logging.getLogger("mclnn")


def _parser() -> Parser:
    description = "Teach a model a sound from a few examples, or cure a false alarm."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("the lesson").add_argument
    add("label", nargs="?", metavar="LABEL", help=f"its name; '{NOTHING}' cures a false alarm")
    add("files", nargs="*", type=Path, metavar="FILE", help="recordings of it; or none, to record")
    add("--device", metavar="N|NAME", help="the microphone to record from")
    add("--examples", type=int, default=5, metavar="N", help="how many to record (5)")
    add = parser.add_argument_group("the model").add_argument
    add("--model", default="default", metavar="NAME|FILE", help="the model to start from")
    add("-o", "--output", type=Path, metavar="FILE.onnx", help="the model to write")
    add = parser.add_argument_group("before it is written").add_argument
    add("--preview", action="store_true", help="show the effect, and write nothing")
    add("--clips", type=Path, metavar="DIR", help="show which of these clips would change")
    add("--force", action="store_true", help="ask nothing, and write even a failed lesson")
    add = parser.add_argument_group("earlier lessons").add_argument
    add("--list", action="store_true", help="list what --model was taught")
    add("--undo", nargs="?", const=LATEST, metavar="ID", help="take back the latest, or this one")
    add("--remove", action="store_true", help="take back every lesson for LABEL")
    return parser


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = _parser()
    given = parser.parse_intermixed_args(argv)
    if given.list:
        if given.label or given.output or given.remove or given.undo:
            parser.error("--list takes only --model FILE")
        return given
    if given.undo and given.label:
        parser.error("--undo takes a lesson's id from --list, and no LABEL")
    if not (given.undo or (given.label or "").strip()) or not (given.output or given.preview):
        parser.error(f"give {'--model FILE' if given.undo else 'a LABEL'} and -o FILE.onnx")
    if given.label and Path(given.label).suffix and os.path.isfile(given.label):  # noqa: PTH113
        parser.error(f"{given.label} is a file; give the sound's name first")
    if sum(map(bool, (given.files, given.device, given.remove, given.undo))) > 1:
        parser.error("give only one of files, --device, --remove and --undo")
    if given.examples < 1:
        parser.error("--examples must be 1 or more")
    return given


def teach(argv: list[str] | None) -> None:
    given = parse_arguments(argv)
    model = load_model(given.model)
    if given.list:
        return _list(model)
    label = given.label and label_meant(model, given.label)
    if given.output:
        _check_output(given.output, given.model, model, label)
    proposal = _proposal(model, label, given)
    preview = proposal.preview
    if preview.failure and not (given.force or given.preview):
        raise MclnnError(
            f"The lesson failed. {preview.failure} Nothing is written without --force."
        )
    _show(preview)
    if given.preview or not (given.force or preview.undo or _agreed(preview)):
        return _say("Nothing is written.")
    write_model(proposal.model, given.output)
    _say(f"Next: mclnn-listen --model {shlex.quote(str(given.output))}")


def _proposal(model: Model, label: str, given: argparse.Namespace) -> Proposal:
    kept = _kept_clips(given.clips, given.files) if given.clips else []
    if given.undo:
        if not (lessons := corrections_of(model)):
            raise UsageError(f"{model.name} was taught nothing; name the taught file with --model")
        return propose_undo(model, lessons[-1].id if given.undo == LATEST else given.undo, kept)
    if given.remove:
        return propose_removal(model, label, kept)
    teacher = Teacher(model)
    if given.files:
        return propose_lesson(teacher, label, _from_files(teacher, label, given.files), kept)
    recordings, room = _from_microphone(teacher, label, given.device, given.examples)
    return propose_lesson(teacher, label, recordings, kept, room)


def _kept_clips(folder: Path, examples: list[Path]) -> list[Clip]:
    """Newest first, less the lesson's own files."""
    own = {os.path.realpath(path) for path in examples}
    paths = [path for path in audio_files(folder) if os.path.realpath(path) not in own]
    return [Clip(path) for path in sorted(paths, key=lambda path: -path.stat().st_mtime)]


def _from_files(teacher: Teacher, label: str, files: list[Path]) -> list[Recording]:
    """Each file is one example. Where that would be too few, the files are searched for more."""
    if len({os.path.realpath(path) for path in files}) < len(files):
        raise UsageError("a file is given twice; each example must be another recording")
    if label == NOTHING or len(files) >= MIN_EXAMPLES:
        teacher.check_room_for(label, len(files))
        return [Recording(read_recording(path, teacher.rate), path.name) for path in files]
    recordings, wanted = [], -(-MIN_EXAMPLES // len(files))
    for path in files:
        found = find_examples(read_recording(path, teacher.rate), teacher.rate, wanted)
        recordings += [Recording(one.samples, path.name) for one in found]
        if len(found) > 1:
            _say(f"Found {len(found)} examples in {path}:")
            for one in found:
                _say(f"  at {one.start_seconds:5.1f} s  {sketch(one.samples, teacher.rate)}")
    return recordings


def _from_microphone(
    teacher: Teacher, label: str, device_name: str | None, count: int
) -> tuple[list[Recording], Floats | None]:
    """The examples, and the room without them."""
    teacher.check_room_for(label, 1 if label == NOTHING else count)
    try:
        device = choose_device(list_devices(), device_name)
    except UsageError:
        raise
    except MclnnError as error:
        cause = str(error).partition("; ")[0]
        raise MclnnError(f"{cause}; give the examples as files instead") from error
    guide = Guide(Microphone(device.name, device), teacher.rate)
    if label == NOTHING:
        return [Recording(guide.background(), device.name)], None
    examples, room = guide.examples(label, count)
    return [Recording(example, device.name) for example in examples], room


def _check_output(path: Path, base_name: str, base: Model, label: str | None) -> None:
    """Only a file from this command is overwritten, and only if it loses no other sound."""
    check_not_shipped(path)
    if not (path.exists() and path.stat().st_size):
        return
    if path.samefile(model_path(base_name)) and base.description.taught:
        return
    try:
        taught = load_model(str(path.absolute())).description.taught
    except MclnnError:
        taught = {}
    if not taught:
        raise UsageError(f"{path} exists, and holds no taught sound; give -o a new name")
    if lost := [one for one in taught if one != label and one not in base.description.taught]:
        raise UsageError(
            f"{path} knows '{lost[0]}', which would be lost; add --model {path} to build on it, "
            "or give -o a new name"
        )


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _show(preview: Preview) -> None:
    _say(f"The lesson failed. {preview.failure}" if preview.failure else preview.headline)
    if preview.held_back and preview.correction.label != NOTHING:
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


def _list(model: Model) -> None:
    description, corrections = model.description, corrections_of(model)
    if not corrections:
        _say(f"{model.name} has no taught sounds")
    for label in description.taught:
        own = [one for one in corrections if one.label == label]
        count = sum(one.examples for one in own)
        threshold = "" if label == NOTHING else f", threshold {description.thresholds[label]}"
        _say(f"{label}: {count} example{'s' * (count > 1)}{threshold}")
        for one in own:
            made = one.made and f"{datetime.fromisoformat(one.made).astimezone():%Y-%m-%d %H:%M}"
            mistaken = f"not {', '.join(one.mistaken)}" if one.mistaken else ""
            _say("  " + "  ".join(filter(None, [one.id, made, mistaken, " ".join(one.origins)])))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: teach(argv))

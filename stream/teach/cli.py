"""mclnn-teach"""

import argparse
import logging
import shlex
from pathlib import Path

from ...export.lessons import recall
from ...export.modelfile import Model, load_model, model_path
from ...model.common.errors import MclnnError, Parser, UsageError, run_command
from ...model.common.files import atomic_write
from ...model.common.text import printable, suggestion
from ...model.network.architecture import BACKGROUND
from ..sources.microphone import Microphone, choose_device, list_devices
from ..stages.rules import find_label
from .examples import read_recording
from .guide import Guide
from .teacher import Report, Teacher, example_count

PROGRAM = "mclnn-teach"
MAX_LABEL_LENGTH = 80

log = logging.getLogger("mclnn")


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = Parser(prog=PROGRAM, description="Teach a model a sound from a few examples.")
    add = parser.add_argument
    add("label", nargs="?", metavar="LABEL", help=f"its name; '{BACKGROUND}' cures a false alarm")
    add("files", nargs="*", type=Path, metavar="FILE", help="one example each; or none, to record")
    add("-o", "--output", type=Path, metavar="FILE.onnx", help="the model to write")
    add("--model", default="default", metavar="NAME|FILE", help="the model to add it to")
    add("--device", metavar="N|NAME", help="the microphone to record from")
    add("--examples", type=int, default=5, metavar="N", help="how many to record (5)")
    add("--list", action="store_true", help="list the sounds that --model was taught")
    add("--remove", action="store_true", help="make --model forget LABEL")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.list:
        if arguments.label or arguments.output or arguments.remove:
            parser.error("--list takes only --model FILE")
        return arguments
    if not (arguments.label or "").strip() or not arguments.output:
        parser.error("give a LABEL and -o FILE.onnx")
    if len(arguments.label) > MAX_LABEL_LENGTH or not arguments.label.isprintable():
        parser.error(f"a label is at most {MAX_LABEL_LENGTH} printable characters")
    if Path(arguments.label).suffix and Path(arguments.label).is_file():
        parser.error(f"{arguments.label} is a file; give the sound's name first")
    if sum(map(bool, (arguments.files, arguments.device, arguments.remove))) > 1:
        parser.error("give only one of files, --device and --remove")
    if arguments.examples < 1:
        parser.error("--examples must be 1 or more")
    return arguments


def teach(argv: list[str] | None) -> None:
    arguments = parse_arguments(argv)
    model = load_model(arguments.model)
    if arguments.list:
        return _list(model)
    taught = list(model.description.taught)
    label = find_label(arguments.label, [*{*model.description.labels, BACKGROUND}])
    label = label or arguments.label.strip()
    _check_output(arguments.output, arguments.model, model, label)
    teacher = Teacher(model)
    if arguments.remove:
        if label not in taught:
            choices = suggestion(label, taught) if taught else "name the taught file with --model"
            raise UsageError(f"{model.name} was not taught '{label}'; {choices}")
        _write(teacher.forget(label), arguments.output)
        return print(printable(f"{arguments.output}: '{label}' is forgotten"))
    model, report = _lesson(teacher, label, arguments)
    _write(model, arguments.output)
    _tell(label, report, model.description.taught[label])
    print(printable(f"Next: mclnn-listen --model {shlex.quote(str(arguments.output))}"))


def _lesson(teacher: Teacher, label: str, arguments: argparse.Namespace) -> tuple[Model, Report]:
    if files := arguments.files:
        teacher.check_room_for(label, len(files))
        if len({path.resolve() for path in files}) < len(files):
            raise UsageError("a file is given twice; each example must be another recording")
        return teacher.teach(label, [read_recording(path, teacher.rate) for path in files])
    teacher.check_room_for(label, 1 if label == BACKGROUND else arguments.examples)
    try:
        device = choose_device(list_devices(), arguments.device)
    except UsageError:
        raise
    except MclnnError as error:
        cause = str(error).partition("; ")[0]
        raise MclnnError(f"{cause}; give the examples as files instead") from error
    guide = Guide(Microphone(device.name, device), teacher.rate)
    if label == BACKGROUND:
        return teacher.teach(label, [guide.background()])
    return teacher.teach(label, *guide.examples(label, arguments.examples))


def _check_output(path: Path, base_name: str, base: Model, label: str) -> None:
    """Only a file from this command is overwritten, and only if it loses no other sound."""
    if not path.exists():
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


def _write(model: Model, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(model.content)


def _list(model: Model) -> None:
    description = model.description
    if not description.taught:
        return print(printable(f"{model.name} has no taught sounds"))
    for label, lesson in recall(model).lessons.items():
        count = example_count(lesson)
        threshold = "" if label == BACKGROUND else f", threshold {description.thresholds[label]}"
        print(printable(f"{label}: {count} example{'s' * (count > 1)}{threshold}"))


def _tell(label: str, report: Report, replaces: list[str]) -> None:
    if label == BACKGROUND:
        quietened = ", ".join(replaces) or "no label; none was raised"
        return print(printable(f"Learned that this is nothing. It holds back: {quietened}"))
    known = sum(score >= report.threshold for score in report.left_out)
    scores = " ".join(f"{score:.0%}" for score in report.left_out)
    print(printable(f"Learned '{label}', with a threshold of {report.threshold:.0%}."))
    print(f"Each left out in turn, {known} of {len(report.left_out)} examples are known: {scores}")
    if 2 * known <= len(report.left_out):
        log.warning("the examples differ a lot; add more of them with --model")
    for other in report.alike:
        log.warning("'%s' is much like '%s'; the two may be mistaken for each other", label, other)


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: teach(argv))

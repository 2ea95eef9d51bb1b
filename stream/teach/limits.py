"""How much one model can be taught."""

from collections.abc import Sequence

from ...export.lessons import Method, Note
from ...model.common.errors import UsageError
from ...model.devices import MAX_DEVICES, MAX_TEMPLATES
from ...model.network.architecture import BACKGROUND

MAX_EXAMPLES, MAX_SOUNDS = 50, 30
MAX_FALSE_ALARMS = 200
MAX_MATCHED_FALSE_ALARMS = 50  # later ones have their veto alone, because matching costs CPU time
MAX_TAKES = MAX_TEMPLATES - MAX_MATCHED_FALSE_ALARMS  # of all devices


def check_limits(notes: Sequence[Note], label: str, method: Method, count: int) -> None:
    """Refuses to add `count` examples of `label` to the lessons in `notes`."""
    total = count + sum(note.count for note in notes if note.label == label)
    limit = MAX_FALSE_ALARMS if label == BACKGROUND else MAX_EXAMPLES
    if total > limit:
        raise UsageError(f"{total} examples of '{label}' is past the limit of {limit}")
    if label == BACKGROUND:
        return
    alike = [note for note in notes if note.method == method and note.label != BACKGROUND]
    most, kind = (MAX_DEVICES, "devices") if method == "device" else (MAX_SOUNDS, "taught sounds")
    if len({label, *(note.label for note in alike)}) > most:
        raise UsageError(f"a model holds at most {most} {kind}; remove one")
    if method == "device" and count + sum(note.count for note in alike) > MAX_TAKES:
        raise UsageError(f"a model holds at most {MAX_TAKES} takes of devices; undo one")

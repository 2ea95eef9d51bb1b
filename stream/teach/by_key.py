"""Teaches a running listener the sound that it has just heard, for the display's key."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...model.common.errors import MclnnError
from ...model.data.names import plain
from ..controls import Controls
from ..messages import Event
from ..settings import Settings
from ..snapshot import RecentAudio

if TYPE_CHECKING:
    from .corrector import Corrector
    from .examples import Example
    from .proposals import Proposal


class KeyTeacher:
    """The display's `Teacher`. It imports what it needs only when the key is pressed."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._waiting: dict[str, list[Example]] = defaultdict(list)  # of sounds that need more
        self._lessons: list[str] = []  # the ids of those that it gave

    def teach(
        self,
        settings: Settings,
        label: str,
        audio: RecentAudio,
        event: Event | None,
        confirm: Callable[[str], bool],
    ) -> str:
        from .corrector import Corrector
        from .examples import Example
        from .proposals import TooFewExamples

        announced, event_id = (event.label, event.id) if event else (None, "")
        example = Example(audio.samples, audio.rate, announced, event_id)
        corrector, examples = Corrector(settings), [*self._waiting.pop(plain(label), []), example]
        try:
            proposal = corrector.propose(label, examples)
        except TooFewExamples as error:
            self._waiting[plain(label)] = examples
            return f"{error}. Make the sound again, and press t and Enter."
        preview = proposal.preview
        if preview.failure:
            raise MclnnError(preview.failure)
        if preview.weakened and not confirm(" ".join(preview.warnings[: len(preview.weakened)])):
            return "Nothing was changed."
        self._apply(corrector, proposal)
        if not preview.undo:
            self._lessons.append(preview.lesson["id"])
        return f"{preview.headline} u undoes it."

    def undo(self, settings: Settings) -> str:
        from .corrector import Corrector

        if not self._lessons:
            return "Nothing has been taught here in this run."
        corrector = Corrector(settings)
        proposal = corrector.propose_undo(self._lessons.pop())
        self._apply(corrector, proposal)
        return proposal.preview.headline

    def _apply(self, corrector: "Corrector", proposal: "Proposal") -> None:
        revert = corrector.apply(proposal)
        try:
            self._controls.reload().result()
        except MclnnError:
            revert()
            raise

"""The one way in for commands: from a key, the page, MQTT, a notice's button or a signal."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from ..model.common.errors import MclnnError
from .messages import PauseKind
from .snapshot import RecentAudio

MAX_SENSITIVITY = 4  # steps, in either direction


@dataclass(frozen=True)
class PauseCommand:
    kind: PauseKind
    source: str | None
    seconds: float | None
    answer: Future[str] = field(default_factory=Future, compare=False)


@dataclass(frozen=True)
class ResumeCommand:
    kind: PauseKind | None
    source: str | None
    answer: Future[str] = field(default_factory=Future, compare=False)


@dataclass(frozen=True)
class AcknowledgeCommand:
    event_id: str | None
    source: str | None
    answer: Future[str] = field(default_factory=Future, compare=False)


@dataclass(frozen=True)
class ReloadCommand:
    answer: Future[str] = field(default_factory=Future, compare=False)


@dataclass(frozen=True)
class AudioCommand:
    source: str
    answer: Future[RecentAudio] = field(default_factory=Future, compare=False)


Command = PauseCommand | ResumeCommand | AcknowledgeCommand | ReloadCommand | AudioCommand


class Controls:
    """Takes commands from any thread or a signal handler, for the loop's next turn.

    A command returns at once, with a future. Its result is a sentence for the user, and comes
    after the outputs have been told of the effect. A refusal is an `MclnnError` in the future.
    The loop's own thread must not wait for an answer; it can use `add_done_callback`.
    """

    def __init__(self, wake: Callable[[], None] = lambda: None) -> None:
        self.wake = wake  # says that there is work for the loop
        self.stopping = False
        self.sensitivity = 0
        self._commands: SimpleQueue[Command] = SimpleQueue()
        self._closed = False

    def pause(
        self, kind: PauseKind, source: str | None = None, seconds: float | None = None
    ) -> Future[str]:
        """Pauses one live source or all, for `seconds` or until it is resumed."""
        self._send(command := PauseCommand(kind, source, seconds))
        return command.answer

    def resume(self, kind: PauseKind | None = None, source: str | None = None) -> Future[str]:
        """Ends one kind of pause or both, of one source or all. A scheduled one ends too."""
        self._send(command := ResumeCommand(kind, source))
        return command.answer

    def acknowledge(self, event_id: str | None = None, source: str | None = None) -> Future[str]:
        """Says that someone knows of one event, or of all that are on, at one source or at all."""
        self._send(command := AcknowledgeCommand(event_id, source))
        return command.answer

    def reload(self) -> Future[str]:
        """Has the settings and the model read again, whether or not their files have changed."""
        self._send(command := ReloadCommand())
        return command.answer

    def recent_audio(self, source: str) -> Future[RecentAudio]:
        """A live source's last minute. It is kept only if an output sets `wants_recent_audio`."""
        self._send(command := AudioCommand(source))
        return command.answer

    def change_sensitivity(self, steps: int) -> None:
        """Positive steps lower every threshold, and negative ones raise it."""
        self.sensitivity = max(-MAX_SENSITIVITY, min(MAX_SENSITIVITY, self.sensitivity + steps))
        self.wake()

    def stop(self) -> None:
        self.stopping = True
        self.wake()

    def take(self) -> list[Command]:
        """For the loop: the commands that have come since the last call. It must answer each."""
        commands = []
        with suppress(Empty):
            while True:
                commands.append(self._commands.get_nowait())
        return commands

    def close(self) -> None:
        """For the loop, when it has ended: refuses the commands that wait, and all later ones."""
        self._closed = True
        for command in self.take():
            command.answer.set_exception(MclnnError("the listener has stopped"))

    def _send(self, command: Command) -> None:
        # From here on it cannot be cancelled, so a sender that gives up does not undo it.
        command.answer.set_running_or_notify_cancel()
        self._commands.put(command)
        if self._closed:
            self.close()
        self.wake()

"""The dialogue of the key that teaches the last sound."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from ....model.common.errors import explain
from ...messages import Event
from ...settings import Settings
from ...snapshot import RecentAudio

MOST_LETTERS = 80


class Teacher(Protocol):
    """Changes the listener's model. Each method blocks, and gives a sentence for the user."""

    def teach(
        self,
        settings: Settings,
        label: str,
        audio: RecentAudio,
        event: Event | None,
        confirm: Callable[[str], bool],
    ) -> str: ...

    def undo(self, settings: Settings) -> str: ...


class TeachingDialogue:
    """Asks for a sound's name, and teaches it on a thread of its own, which calls `say`."""

    def __init__(self, teacher: Teacher, say: Callable[[str], None]) -> None:
        self._teacher, self._say = teacher, say
        self.name = ""  # as typed so far. It is kept, since a sound may need several examples
        self.asks_name = False
        self.question: tuple[str, Future[bool]] | None = None
        self._sounds: list[tuple[Event | None, float, float]] = []
        self._chosen = 0
        self._name_is_old = False
        self._worker = threading.Thread()

    @property
    def busy(self) -> bool:
        return self._worker.is_alive()

    @property
    def takes_keys(self) -> bool:
        return self.asks_name or self.question is not None

    @property
    def event(self) -> Event | None:
        """The start of the sound that will be taught, or None for the last few seconds."""
        return self._sounds[self._chosen][0]

    def begin(
        self, audio: Future[RecentAudio], sounds: list[tuple[Event | None, float, float]]
    ) -> None:
        """`sounds` are those to choose from, the likeliest first, with their times in `audio`."""
        self._audio, self._sounds, self._chosen = audio, sounds, 0
        self.asks_name = self._name_is_old = True

    def undo(self, settings: Settings) -> None:
        self._work(lambda: self._teacher.undo(settings))

    def press(self, key: str, settings: Settings) -> None:
        if self.question:
            answer, self.question = self.question[1], None
            answer.set_result(key in ("y", "Y"))
        elif key == "\x1b":
            self.asks_name = False
        elif key in ("\n", "\r") and self.name.strip():
            self.asks_name = False
            self._work(lambda: self._teach(settings))
        elif key in ("up", "down"):
            self._chosen = (self._chosen + (1 if key == "down" else -1)) % len(self._sounds)
        elif key in ("\x7f", "\b"):
            self.name, self._name_is_old = self.name[:-1], False
        elif len(key) == 1 and key.isprintable():
            self.name = key if self._name_is_old else (self.name + key)[:MOST_LETTERS]
            self._name_is_old = False

    def _teach(self, settings: Settings) -> str:
        recent, (event, start, end) = self._audio.result(), self._sounds[self._chosen]
        audio = RecentAudio(recent.source, recent.between(start, end), recent.rate, start)
        return self._teacher.teach(settings, self.name.strip(), audio, event, self._confirm)

    def _confirm(self, text: str) -> bool:
        answer = Future[bool]()
        self.question = text, answer
        return answer.result()

    def _work(self, job: Callable[[], str]) -> None:
        def run() -> None:
            try:
                self._say(job())
            except Exception as error:  # whatever it is, listening goes on
                self._say(f"Nothing was changed: {explain(error)}")

        self._worker = threading.Thread(target=run, name="teaching", daemon=True)
        self._worker.start()

"""Records examples from a microphone, telling the user what to do and what it caught."""

import logging
import sys
from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from ...model.audio.conditioning import Conditioner, as_float
from ...model.audio.frontend import Floats, decibels
from ...model.common.errors import MclnnError
from ...model.common.text import printable
from ..sources.microphone import Microphone
from .finding import CLIPPED_SAMPLES, SILENT_DB, Finder, clipped_samples, levels_db

log = logging.getLogger("mclnn")

ROOM_SECONDS, BACKGROUND_SECONDS = 1, 20
USUAL_EXAMPLES = 5
HINT_SECONDS = 15  # of waiting, before it says what may be wrong
BARS = " ▁▂▃▄▅▆▇█"
METER_CELLS, SKETCH_CELLS, SKETCH_DB = 30, 40, 40


def sketch(example: Floats, rate: int) -> str:
    """The example's loudness over time, its length and its level."""
    levels = levels_db(example, rate)
    cells = [part.max() for part in np.array_split(levels, min(len(levels), SKETCH_CELLS))]
    heights = np.clip(1 + (np.array(cells) - levels.max()) / SKETCH_DB, 0, 1) * (len(BARS) - 1)
    bars = "".join(BARS[round(height)] for height in heights)
    return f"{bars:<{SKETCH_CELLS}} {len(example) / rate:.1f} s, {levels.max():.0f} dBFS"


class Guide:
    """Leads the user through a recording, on standard error. It gives mono samples at `rate`."""

    def __init__(self, microphone: Microphone, rate: int) -> None:
        self._microphone, self._rate = microphone, rate
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._doing = ""
        self._clipped = 0

    def background(self) -> Floats:
        self._say(f"Recording {BACKGROUND_SECONDS} s from {self._microphone.name}.")
        self._say("Let the sound that is to be ignored go on, and make no other.")
        with closing(self._stream()) as stream:
            recording = self._record(stream, BACKGROUND_SECONDS)
        if levels_db(recording, self._rate).max() < SILENT_DB:
            raise MclnnError(f"{self._microphone.name} is silent; {Microphone.silence_hint}")
        return recording

    def examples(
        self, label: str, count: int | None, is_enough: Callable[[Floats], bool]
    ) -> list[Floats]:
        """Each follows a second of the room. With no `count`, one may be enough."""
        self._say(f"Listening to the room through {self._microphone.name}. Please keep quiet.")
        with closing(self._stream()) as stream:
            room = self._record(stream, ROOM_SECONDS)
            finder = Finder(room, self._rate)
            times = f"{count} times, with 2 s of quiet between" if count and count > 1 else "once"
            self._say(f"Now make the sound '{label}' {times}.")
            examples: list[Floats] = []
            while len(examples) < (count or USUAL_EXAMPLES):
                examples.append(self._catch(stream, finder, len(examples) + 1))
                take = np.concatenate([room, examples[-1], room])
                # The first sound may have been a cough or a word.
                if not count and len(examples) <= 2 and is_enough(take):
                    return [take]
                if not count and len(examples) == 1:
                    self._say(
                        "That had no steady pitches, so it is learned from examples. "
                        f"Make it {USUAL_EXAMPLES - 1} more times, with 2 s of quiet between."
                    )
        while len(examples) > 1 and (number := self._ask_for_redo(len(examples))):
            with closing(self._stream()) as stream:
                self._record(stream, 0.5)  # the key's click is no example
                self._say(f"Make the sound '{label}' once more.")
                examples[number - 1] = self._catch(stream, Finder(room, self._rate), number)
        return [np.concatenate([room, example, room]) for example in examples]

    def _say(self, text: str) -> None:
        self._console.print(printable(text))

    def _stream(self) -> Generator[Floats, None, None]:
        """Mono blocks at the model's rate, with a level meter for as long as they are taken."""
        conditioner = None
        meter = Live(console=self._console, auto_refresh=False, transient=True)
        with closing(self._microphone.blocks()) as blocks, meter:
            for block in blocks:
                samples = as_float(block.samples)
                conditioner = conditioner or Conditioner(block.rate, samples.shape[1], self._rate)
                self._clipped += clipped_samples(samples)
                level_db = float(decibels(samples.var(axis=0).max()))
                bar = "█" * round(METER_CELLS * np.clip(1 + level_db / 80, 0, 1))
                line = f"  {bar:·<{METER_CELLS}} {level_db:4.0f} dBFS  {self._doing}"
                meter.update(Text(line, "cyan"), refresh=True)
                yield conditioner.push(samples)

    def _record(self, stream: Generator[Floats, None, None], seconds: float) -> Floats:
        parts, left = [], seconds * self._rate
        while left > 0:
            self._doing = f"{left / self._rate:.0f} s to go"
            parts.append(next(stream))
            left -= len(parts[-1])
        recording = np.concatenate(parts)
        return recording - recording.mean()

    def _catch(self, stream: Generator[Floats, None, None], finder: Finder, number: int) -> Floats:
        waited, self._clipped = 0, 0
        while not (found := finder.push(samples := next(stream))):
            self._doing = "hearing it" if finder.in_sound else f"waiting for example {number}"
            if waited <= HINT_SECONDS * self._rate < (waited := waited + len(samples)):
                advice = "come closer" if np.ptp(samples) else Microphone.silence_hint
                self._say(f"Nothing stands out from the room; {advice}. Ctrl-C gives up.")
        self._say(f"{number:3}  {sketch(found[0].samples, self._rate)}")
        if self._clipped >= CLIPPED_SAMPLES:
            log.warning("example %d is clipped; it is used, but a quieter one is better", number)
        return found[0].samples

    def _ask_for_redo(self, count: int) -> int | None:
        while sys.stdin and sys.stdin.isatty():
            self._console.print(f"Enter to learn, or 1 to {count} to redo that example: ", end="")
            answer = sys.stdin.readline().strip()
            if not answer:
                break
            if answer in map(str, range(1, count + 1)):
                return int(answer)
        return None

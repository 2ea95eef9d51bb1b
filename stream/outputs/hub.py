"""Hands every message to every output, and snapshots to those that want them."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ..controls import Controls
from ..messages import Event, Failed, Message
from ..snapshot import Setup, Snapshot
from .output import Output

if TYPE_CHECKING:
    from .clips import ClipSaver

log = logging.getLogger("mclnn")

TICK_SECONDS = 1.0
# A snapshot may come this much early. Else one that is due with each block would miss every other.
EARLY = 0.8
HURRIED_DRAIN_SECONDS = 1.8  # told to stop, the program is gone within 3 s
# When its inputs just end, it goes on delivering until nothing has left for this long. That is
# more than a server is given to answer.
STALLED_DRAIN_SECONDS = 35.0

TakeSnapshot = Callable[[Callable[[str], bool]], Snapshot]


class Hub:
    """All the outputs, as the loop sees them. `clips` is one of `outputs`, if it is given."""

    def __init__(
        self, outputs: list[Output], controls: Controls, clips: "ClipSaver | None" = None
    ) -> None:
        self._outputs, self._controls, self._clips = outputs, controls, clips
        self._ticked_at = -math.inf
        self._shown_at = dict.fromkeys(outputs, -math.inf)
        self.failed = False  # whether a source or an output has failed

    @property
    def wants_frames(self) -> bool:
        return any(output.wants_frames for output in self._outputs)

    @property
    def wants_recent_audio(self) -> bool:
        return any(output.wants_recent_audio for output in self._outputs)

    def check(self, setup: Setup) -> None:
        """Raises an `MclnnError` if any output refuses `setup`."""
        for output in self._outputs:
            output.check(setup)

    def configure(self, setup: Setup, caused: list[Message]) -> None:
        """Tells of a new set-up. Of the messages that it `caused`, only starts belong after it."""
        starts: list[Message] = [m for m in caused if isinstance(m, Event) and m.type == "start"]
        self.publish([message for message in caused if not any(message is m for m in starts)])
        for output in self._outputs:
            output.configure(setup)
        self.publish(starts)

    def publish(self, messages: list[Message]) -> None:
        self._send(self._clips.attach(messages) if self._clips else messages)

    def show(self, take_snapshot: TakeSnapshot) -> float:
        """Gives the snapshots and ticks that are due, and returns the shortest time between
        snapshots that any output wants.
        """
        now, due = time.monotonic(), []
        for output in self._outputs:
            seconds = output.snapshot_seconds
            if seconds is not None and now - self._shown_at[output] >= EARLY * seconds:
                due.append(output)
        if due:
            snapshot = take_snapshot(lambda name: any(output.wants_mel(name) for output in due))
            deliveries = tuple(one for output in self._outputs for one in output.deliveries())
            snapshot = replace(snapshot, deliveries=deliveries)
            for output in due:
                self._shown_at[output] = now
                output.show(snapshot)
        if now - self._ticked_at >= TICK_SECONDS:
            self._ticked_at = now
            for output in self._outputs:
                output.tick()
        # An output that was in a hurry for this snapshot is content again by now.
        wanted = [output.snapshot_seconds for output in self._outputs]
        return min([seconds for seconds in wanted if seconds is not None], default=math.inf)

    def abandon(self) -> None:
        """Closes outputs that were never configured, so that their ports are free again."""
        for output in self._outputs:
            with suppress(Exception):  # the cause of the failed start matters more
                output.close()

    def close(self) -> None:
        """Lets all outputs drain side by side, until they are done or their time is up."""
        began = time.monotonic()
        with ExitStack() as closing:  # so that one which fails to close does not skip the others
            for output in reversed(self._outputs):
                closing.callback(self._close, output)
            if self._clips:
                self._send(self._clips.flush(HURRIED_DRAIN_SECONDS / 2))
            for output in self._outputs:
                output.wind_down()
            least, progressed_at = math.inf, began
            while backlog := sum(output.backlog for output in self._outputs):
                now = time.monotonic()
                if backlog < least:
                    least, progressed_at = backlog, now
                hurried = self._controls.stopping and now - began > HURRIED_DRAIN_SECONDS
                if hurried or now - progressed_at > STALLED_DRAIN_SECONDS:
                    break
                time.sleep(0.005)

    def _send(self, messages: list[Message]) -> None:
        for message in messages:
            if isinstance(message, Failed):
                self.failed = True
                log.error("%s", message.error)
            for output in self._outputs:
                output.send(message)

    def _close(self, output: Output) -> None:
        output.close()
        self.failed |= output.failed
        for delivery in output.deliveries():
            if delivery.dropped:
                log.warning("%s: %d not delivered", delivery.name, delivery.dropped)

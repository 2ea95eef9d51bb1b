"""A list of recordings, heard turn by turn like live sources, with its progress."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..messages import Message
from ..snapshot import Progress, Snapshot
from ..sources.base import Source
from ..sources.reader import Arrivals
from .pool import WorkerOrders, hear_in_processes, process_count
from .recordings import Hearing, hear_recordings


class RecordingBatch:
    """Call `turn` while it is `running`, and `finish` at the end.

    With a `model_file`, up to `jobs` processes share the work; None means one for each core.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        hearing: Hearing,
        arrivals: Arrivals,
        *,
        model_file: Path | None = None,
        jobs: int | None = 1,
    ) -> None:
        pipeline = hearing.pipeline(files=len(sources))
        self.provider, self.running = pipeline.provider, True
        self._sources, self._stopping = sources, False
        # A recording's size stands for its length, which is known only once it is opened.
        self._sizes = [max(1, source.size) for source in sources]
        self._total_size, self._done_size = sum(self._sizes), 0
        self._done, self._share = 0, 0.0
        processes = process_count(sources, jobs)
        if model_file and processes > 1 and self.provider == "cpu":  # a GPU has its batch instead
            orders = WorkerOrders(
                str(model_file), hearing.settings, hearing.duration, hearing.extras
            )
            self._parts = hear_in_processes(sources, orders, processes, lambda: self._stopping)
        else:
            self._parts = hear_recordings(
                sources, pipeline, hearing.duration, arrivals, lambda: self._stopping
            )

    def turn(self, snapshot_seconds: float = 0) -> list[Message]:
        """The next messages. It returns soon enough for any snapshot."""
        if (part := next(self._parts, None)) is None:
            self.running = False
            return []
        self._share = 0 if part.done else part.share
        if part.done:
            self._done_size += self._sizes[self._done]
            self._done += 1
        return part.messages

    def finish(self) -> list[Message]:
        """Ends the recordings that have begun."""
        self._stopping, self.running = True, False
        return [message for part in self._parts for message in part.messages]

    def progress(self) -> Progress:
        heard, current = float(self._done_size), ""
        if self._done < len(self._sources):
            heard += self._share * self._sizes[self._done]
            current = self._sources[self._done].name
        return Progress(self._done, len(self._sources), heard / self._total_size, current)

    def snapshot(self, wants_mel: Callable[[str], bool]) -> Snapshot:
        return Snapshot((), progress=self.progress())

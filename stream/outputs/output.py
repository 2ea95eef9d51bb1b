"""What every output offers. An output is told; it never asks."""

from ..messages import Message
from ..snapshot import Delivery, Setup, Snapshot


class Output:
    """Something that events go to. Override what you need.

    The loop makes every call, on its own thread, so each must return at once. The order is
    `configure`, then any of `send`, `show`, `tick` and `configure`, then `wind_down` and `close`.
    An output that sends commands to the listener is given its `Controls`.
    """

    name: str
    # How often it wants a snapshot, or None for never. It may change at any time.
    snapshot_seconds: float | None = None
    wants_frames = False  # whether it wants `Frames` messages, which hold the whole spectrogram
    wants_recent_audio = False  # whether it may ask `Controls` for a source's last minute

    @property
    def dropped(self) -> int:
        """How many messages it had to give up."""
        return 0

    @property
    def refused(self) -> int:
        """How many of the dropped ones the receiver answered and would not take."""
        return 0

    @property
    def backlog(self) -> int:
        """How many still wait. At the end, the listener gives them some time to go out."""
        return 0

    @property
    def failed(self) -> bool:
        """Whether the command must exit with status 1. It is read after `close`."""
        return False

    def deliveries(self) -> list[Delivery]:
        """Its counts, for the snapshots. An output with several routes gives one for each."""
        return [Delivery(self.name, self.dropped, self.refused)]

    def wants_mel(self, source: str) -> bool:
        """Whether its next snapshot should hold this source's recent mel frames."""
        return False

    def check(self, setup: Setup) -> None:
        """Raises an `MclnnError` if `setup` cannot work. It comes before each `configure`, and
        must change nothing: if any output refuses a reload, none is configured.
        """

    def configure(self, setup: Setup) -> None:
        """Takes the set-up: at the start, and after each reload or change of sensitivity."""

    def send(self, message: Message) -> None:
        """Takes the next message. It ignores the kinds that it has no use for."""

    def show(self, snapshot: Snapshot) -> None:
        """Takes a snapshot, about every `snapshot_seconds`."""

    def tick(self) -> None:
        """Called about once a second."""

    def wind_down(self) -> None:
        """No more messages will come."""

    def close(self) -> None:
        """Gives up whatever is still waiting."""

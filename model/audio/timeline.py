"""Tells from a stream's timestamps how much of its audio is missing."""

# A longer step is a clock that was set, or a damaged timestamp, and not a loss.
MAX_LOSS_SECONDS = 600.0
# A step further back than this is a new beginning, as in a chained Ogg file.
MAX_JITTER_SECONDS = 1.0
MAX_DRIFT = 0.01  # between the sender's clock and its sample rate


class GapFinder:
    """Finds gaps, and is not misled by timestamps that jitter or drift, as cameras' do."""

    def __init__(self, start: float | None = None) -> None:
        """`start` is the time of the first frame, if that is known beforehand."""
        self._due = start  # the latest time at which the next frame should begin

    def gap_before(self, time: float | None, seconds: float, tolerance: float) -> float:
        """The seconds missing before a frame that is stamped `time` and lasts `seconds`."""
        if time is None:
            self._due = None if self._due is None else self._due + seconds
            return 0.0
        late = 0.0 if self._due is None else time - self._due
        # A frame that is stamped too early must not make the next one seem late.
        begins = time - late if -MAX_JITTER_SECONDS < late < 0 else time
        self._due = max(time + seconds, begins + seconds * (1 - MAX_DRIFT))
        return late if tolerance < late <= MAX_LOSS_SECONDS else 0.0

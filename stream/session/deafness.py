"""Judges whether a source is deaf by the share of time in which it gives sound."""

LEAST_SHARE = 0.5  # of the time; a source that gives sound for less is deaf
MEMORY_SECONDS = 30.0  # so a deaf source is cleared by about this much unbroken sound, at most


class Deafness:
    """Follows one source. `limit` is how long it may give nothing, in seconds.

    The shortfall is the time for which sound is owed. It grows with time, and sound pays it off.
    A source that comes back is believed at once. If it fails again before it has paid off its
    shortfall, it stays deaf until it has, so that scraps of audio cannot hide an outage.
    """

    def __init__(self) -> None:
        self.deaf = False
        self._shortfall = 0.0
        self._least_shortfall = 0.0  # since it last came back
        self._believed = True

    def fail(self) -> None:
        """The source is known to give nothing now."""
        self.deaf = True

    def note(self, elapsed: float, sound: float, limit: float) -> None:
        """Takes the next `elapsed` seconds, which brought `sound` seconds of sound."""
        shortfall = self._shortfall + elapsed - sound / LEAST_SHARE
        self._shortfall = min(max(0.0, shortfall), MEMORY_SECONDS + 2 * limit)
        if not self.deaf:
            self._least_shortfall = min(self._least_shortfall, self._shortfall)
            self.deaf = self._shortfall - self._least_shortfall > 2 * limit
            self._believed = not self.deaf and (self._believed or not self._shortfall)
        elif sound and (self._believed or not self._shortfall):
            self.deaf, self._believed = False, not self._shortfall
            self._shortfall = self._least_shortfall = min(self._shortfall, MEMORY_SECONDS)

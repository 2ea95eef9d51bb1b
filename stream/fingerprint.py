"""What a recording is known again by, though it was moved, converted, or has grown."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fingerprint:
    """What a recording is. Store its `key`, and ask a later fingerprint whether that `matches`."""

    digests: tuple[str, ...] = field(repr=False)  # of its first second, its first two, and so on
    start: str  # by the recorder's own clock, so that a corrected time zone changes nothing; or ""
    stem: str  # a digest of its name without the suffix
    channel: str  # the one that the user chose, or ""
    version_1: tuple[str, ...]  # the keys that a history of version 1 may hold for the same file

    @property
    def opening(self) -> str:
        """Every key that can match begins with this, except those of `version_1`."""
        return self.digests[0]

    @property
    def key(self) -> str:
        """A short text that stands for the recording as it is now."""
        samples = f"{self.opening}-{len(self.digests)}-{self.digests[-1]}"
        return f"{samples}-{self.start}-{self.stem}-{self.channel}"

    def matches(self, key: str) -> bool:
        """Whether this is the recording that had `key`, with or without more audio at its end.

        A converted file may lose its start; it must then have kept its name.
        """
        if not key.startswith(f"{self.opening}-"):
            return key in self.version_1
        _, seconds, digest, start, stem, channel = key.split("-")
        return (
            self.digests[int(seconds) - 1 : int(seconds)] == (digest,)
            and (self.start == start or ("" in (self.start, start) and self.stem == stem))
            and (self.channel == channel or "" in (self.channel, channel))
        )

"""How long to wait between the tries of something that keeps failing."""

from collections.abc import Iterator


def growing_pauses(first_seconds: float, longest_seconds: float) -> Iterator[float]:
    """Endless pauses, each twice the one before, up to `longest_seconds`."""
    pause = first_seconds
    while True:
        yield pause
        pause = min(2 * pause, longest_seconds)

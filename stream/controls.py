"""The loop's inbox: the one way by which anything reaches it from outside."""

from collections.abc import Callable

MAX_SENSITIVITY = 4  # steps, in either direction


class Controls:
    """Requests that the loop takes up on its next turn. Nothing is answered: the effect shows in
    the messages and snapshots that follow.

    Every request is safe from any thread, and in a signal handler.
    """

    def __init__(self, wake: Callable[[], None] = lambda: None) -> None:
        self.wake = wake  # says that there is work for the loop
        self.stopping = False
        self.reloads = 0  # how many have been asked for
        self.sensitivity = 0

    def stop(self) -> None:
        self.stopping = True
        self.wake()

    def reload(self) -> None:
        """Has the settings and the model read again, whether or not their files have changed."""
        self.reloads += 1
        self.wake()

    def change_sensitivity(self, steps: int) -> None:
        """Positive steps lower every threshold, and negative ones raise it."""
        self.sensitivity = max(-MAX_SENSITIVITY, min(MAX_SENSITIVITY, self.sensitivity + steps))
        self.wake()

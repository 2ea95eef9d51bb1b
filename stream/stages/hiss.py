"""Notices audio that has been a bare hiss ever since it began, or came out of digital silence.

To the network that is a sudden, loud noise, such as rain. But nothing has happened in the room.
"""

import math

from .unknown import DROPOUT_DB

FLAT_DB = 2.5  # the level of hiss stays within this
EDGE_DECISIONS = 2  # the first ones may be partly silent


class BareHiss:
    """Follows one source's level, from decision to decision."""

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._decisions, self._lowest_db, self._highest_db = 0, math.inf, -math.inf

    @property
    def is_all_there_is(self) -> bool:
        return 0 <= self._highest_db - self._lowest_db < FLAT_DB

    def push(self, level_db: float) -> None:
        if level_db <= DROPOUT_DB:
            self._begin()
            return
        self._decisions += 1
        if self._decisions > EDGE_DECISIONS:
            self._lowest_db = min(self._lowest_db, level_db)
            self._highest_db = max(self._highest_db, level_db)

"""What a user does to stored events: corrects, keeps and deletes them. A listener may be running.

Each function raises an `MclnnError` if the history or a clip cannot be changed.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from ...model.common.errors import MclnnError, explain
from .clip_files import mark_kept, remove_clip
from .database import open_to_write
from .filters import Filter
from .reader import History
from .records import StoredEvent

EVENTS_AT_ONCE = 1_000  # so that a listener never waits long for the lock
LOCK_SECONDS = 10.0


def relabel(path: Path, labels: Mapping[str, str | None]) -> None:
    """Gives events, by id, their corrected labels. None gives back the one that was heard."""
    with _editing(path) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        connection.executemany(
            "UPDATE events SET label = coalesce(?2, heard_as, label),"
            " heard_as = CASE WHEN ?2 IS NOT NULL THEN coalesce(heard_as, label) END WHERE id = ?1",
            labels.items(),
        )
        new = {label for label in labels.values() if label}
        connection.executemany("INSERT OR IGNORE INTO names VALUES ('label', ?)", zip(new))


def keep(path: Path, wanted: Filter, kept: bool) -> int:
    """Shields events and their clips from `keep_days` and the quota, or stops. Gives the count."""
    count = 0
    with History(path) as history, _editing(path) as connection:
        for events in _in_transactions(connection, history.events(wanted)):
            for event in events:
                if event.clip:
                    mark_kept(Path(event.clip), kept)
                connection.execute("UPDATE events SET kept = ? WHERE id = ?", (kept, event.id))
            count += len(events)
    return count


def delete(path: Path, wanted: Filter, newest: int | None = None) -> int:
    """Deletes what `History.deletion` counts, with the clips. Gives the number of events.

    With that count's `newest`, no event that was stored since is deleted.
    """
    count = 0
    with _editing(path) as connection:
        with History(path) as history:
            for events in _in_transactions(connection, history.deletable(wanted, newest)):
                for event in events:
                    if event.clip:  # first, so that no audio is ever left without its event
                        remove_clip(Path(event.clip))
                    connection.execute("DELETE FROM events WHERE id = ?", (event.id,))
                count += len(events)
        # The log still holds the rows. If someone is reading it, it is overwritten later.
        connection.execute("PRAGMA busy_timeout = 100")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return count


@contextmanager
def _editing(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(open_to_write(path, LOCK_SECONDS)) as connection:
            yield connection
    except (sqlite3.Error, OSError) as error:
        cause = explain(error) if isinstance(error, OSError) else error
        raise MclnnError(f"cannot change the history {path}: {cause}") from error


def _in_transactions(
    connection: sqlite3.Connection, events: Iterator[StoredEvent]
) -> Iterator[list[StoredEvent]]:
    """Gives `events` in batches. What is changed for one batch is committed before the next."""
    while batch := list(islice(events, EVENTS_AT_ONCE)):
        connection.execute("BEGIN IMMEDIATE")
        yield batch
        connection.commit()

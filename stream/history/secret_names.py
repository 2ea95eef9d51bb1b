"""Version 1 named a camera by its URL, whose path may be a secret. Upgrading takes that out."""

import os
import re
import sqlite3
from contextlib import suppress
from itertools import count
from pathlib import Path

from ..urls import public_url
from .clip_files import CLIP_NAME, ClipFinder, name_part
from .records import storable_path


def public_names(connection: sqlite3.Connection) -> dict[str, str]:
    """The name that a listener gives today, for each stored one that differs from it."""
    query = "SELECT name FROM names WHERE kind = 'source' AND instr(name, '://')"
    public = {
        name: public_url(re.sub(r" \(\d+\)$", "", name)) for (name,) in connection.execute(query)
    }
    taken = {name for name, url in public.items() if name.partition(" (")[0] == url}
    if not (secret := public.keys() - taken):
        return {}
    # Sources that now have the same name are numbered, in the order in which they were opened.
    opened = dict(connection.execute("SELECT source, min(rowid) FROM periods GROUP BY source"))
    renamed = {}
    for name in sorted(secret, key=lambda name: (opened.get(name, 0), name)):
        url = public[name]
        numbered = (f"{url} ({number})" if number > 1 else url for number in count(1))
        renamed[name] = next(one for one in numbered if one not in taken)
        taken.add(renamed[name])
    return renamed


def hide_secrets_in_names(connection: sqlite3.Connection, path: Path) -> None:
    """Renames those sources in every table, and in their clips' file names."""
    for old, new in public_names(connection).items():
        _rename_clips(connection, ClipFinder(path, ()), old, new)
        url = old.partition(" (")[0]
        for statement in (
            "UPDATE events SET source = :new WHERE source = :old",
            "UPDATE periods SET source = :new, detail = replace(detail, :url, :new)"
            " WHERE source = :old",
            "UPDATE names SET name = :new WHERE kind = 'source' AND name = :old",
        ):
            connection.execute(statement, {"old": old, "new": new, "url": url})


def _rename_clips(connection: sqlite3.Connection, finder: ClipFinder, old: str, new: str) -> None:
    """If the upgrade is cut short, the next one finds the files that have their new names."""
    query = "SELECT rowid, clip FROM events WHERE source = ? AND clip IS NOT NULL"
    for row, stored in connection.execute(query, (old,)).fetchall():
        clip = Path(os.fsdecode(stored))
        name = clip.name.replace(name_part(old), name_part(new), 1)
        with suppress(OSError):  # a clip that cannot be renamed keeps its name
            if CLIP_NAME.fullmatch(name) and (found := finder.find(str(clip))):
                Path(found).rename(Path(found).with_name(name))
            renamed = storable_path(str(clip.with_name(name)))
            connection.execute("UPDATE events SET clip = ? WHERE rowid = ?", (renamed, row))

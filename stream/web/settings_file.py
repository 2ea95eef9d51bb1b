"""Changes to the settings file that keep its comments and its layout."""

import os
import shutil
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...model.common.errors import MclnnError
from ...model.common.files import atomic_write
from ...model.common.schema import parse, read_toml
from ..settings import Settings
from ..settings.rules import find_label

NEW_FILE = b"version = 1\n"

Tables = MutableMapping[str, Any]
Edit = Callable[[Tables], None]


def edit_settings(named: Path, edit: Edit) -> Callable[[], None]:
    """Lets `edit` change the file's tables, and gives a function that puts the file back.

    The result is checked before it is written. A missing file is made, and stays even after that
    function, since a listener that has read a file refuses to reload without it.
    """
    path = named.resolve()  # a link stays a link
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise MclnnError(f"the listener may not write to {named}, so change it by hand")
    old, expected = NEW_FILE, tomllib.loads(NEW_FILE.decode())
    if path.exists():
        expected, old = read_toml(path), path.read_bytes()
    parse(Settings, expected, named)
    edit(expected)
    parse(Settings, expected, "the change")
    text = ""
    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(old.decode("utf-8-sig"))
        edit(document)
        edited = tomlkit.dumps(document)
        text = edited if tomllib.loads(edited) == expected else ""
    if not text:
        raise MclnnError(f"the layout of {named} cannot take this change, so make it by hand")
    if b"\r\n" in old:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    _write(path, text.encode())
    return partial(_write, path, old)


def set_threshold(tables: Tables, label: str, threshold: float | None) -> None:
    """None removes the label's own threshold."""
    names = [name for name in tables.get("labels", {}) if find_label(name, [label])]
    if threshold is None:
        for name in names:
            tables["labels"][name].pop("threshold", None)
    elif names:
        tables["labels"][names[-1]]["threshold"] = threshold
    elif isinstance(tables, tomlkit.TOMLDocument) and any(
        key and key.key == "labels" and key.is_dotted() for key, _ in tables.body
    ):  # a new [labels.x] among `labels.y.threshold = ...` would swallow the keys after it
        tables.append(tomlkit.key(["labels", label, "threshold"]), threshold)
    elif "labels" in tables:
        tables["labels"][label] = {"threshold": threshold}
    else:
        tables["labels"] = {label: {"threshold": threshold}}


def _write(path: Path, content: bytes) -> None:
    try:
        with atomic_write(path, private=True) as file:  # it may hold passwords
            file.write(content)
            if path.exists():
                shutil.copymode(path, file.name)
                with suppress(OSError, AttributeError):  # Windows has no owners to keep
                    os.chown(file.name, path.stat().st_uid, path.stat().st_gid)
    except OSError as error:
        raise MclnnError(f"cannot write {path}: {error.strerror}; change it by hand") from error

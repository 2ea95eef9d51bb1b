"""The evaluation data in ../shared, and what mclnn-listen says about it."""

import csv
import importlib
import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from tests.rigs.commands import listen, matching
from tests.rigs.needs import SHARED

Line = dict[str, Any]
DATA = SHARED / "data"


def shared_tool(name: str) -> ModuleType:
    """A script of ../shared/tools, as a module."""
    if (tools := str(SHARED / "tools")) not in sys.path:
        sys.path.append(tools)
    return importlib.import_module(name)


def split_of(fold: int) -> str:
    """The split of the other data that goes with a fold of ESC-50."""
    return "test" if fold == 5 else "valid"


def make_scene(folder: Path, fold: int) -> None:
    split = split_of(fold)
    command = [sys.executable, SHARED / "tools" / "scene.py", "make", folder, "--split", split]
    subprocess.run([*command, "--fold", str(fold)], check=True)


def fold_clips(fold: int) -> dict[Path, str]:
    """ESC-50's clips, with their labels."""
    with (DATA / "ESC-50/meta/esc50.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if int(row["fold"]) == fold]
    return {DATA / "ESC-50/audio" / row["filename"]: row["category"] for row in rows}


def accuracy(clips: dict[Path, str], *options: object) -> float:
    """The share of clips whose summary has their label."""
    summaries = matching(listen(*clips, *options), type="summary")
    return sum(clips[Path(line["source"])] == line["label"] for line in summaries) / len(clips)


def hear_scene(folder: Path, *options: object) -> dict[str, list[Line]]:
    heard = {name: listen(folder / f"{name}.flac", *options) for name in ("events", "quiet")}
    for name, lines in heard.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in lines))
    return heard

"""mclnn-history"""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ...model.common.errors import Parser, UsageError, run_command
from ...model.common.files import REPORT, atomic_write, check_output
from ...model.common.text import printable, suggestion
from .formats import csv_lines, json_lines
from .reader import Filter, History
from .report import report_html
from .table import gap_lines, table_lines
from .times import local_time, parse_time

PROGRAM = "mclnn-history"
EXAMPLES = {
    "home.db --since 8h": "what happened in the night",
    "home.db --since 7d --label dog --report barking.html": "a week of barking, to print",
    "home.db --since 2026-05-02 --until 2026-05-03 --csv > day.csv": "one day, for a spreadsheet",
    "--since yesterday --gaps": "when nobody was listening, from the history in the settings",
}
MAX_CHOICES_SHOWN = 60


def _parser() -> Parser:
    description = "Show what mclnn-listen --history has heard, and when it was not listening."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("which history").add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="by default, the one in the settings")
    add("--config", type=Path, metavar="FILE", help="settings, instead of ./config.toml")
    add = parser.add_argument_group("which events (times are local)").add_argument
    add("--since", metavar="TIME", help="2026-05-02, '2026-05-02 22:00', yesterday, 8h or 7d")
    add("--until", metavar="TIME", help="the same; a day alone is the midnight that begins it")
    add("--label", action="append", default=[], metavar="A,B", help="only these; repeatable")
    add(
        "--source",
        action="append",
        default=[],
        metavar="NAME",
        help="only this source, or this folder of recordings; repeatable",
    )
    output = parser.add_argument_group("output (by default, a table)")
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="one line for each event")
    add("--csv", action="store_true", help="for a spreadsheet")
    add("--report", type=Path, metavar="FILE.html", help="write a page of heat maps, to print")
    output.add_argument("--gaps", action="store_true", help="the gaps in listening, not the events")
    return parser


def show(argv: list[str] | None) -> None:
    given = _parser().parse_args(argv)
    if given.report and given.gaps:
        raise UsageError("a report always shows the gaps; leave --gaps out")
    if given.report:
        check_output(given.report, REPORT)
    with History(given.file or _file_in_settings(given.config)) as history:
        wanted = _filter(given, history)
        if given.report:
            with atomic_write(given.report, REPORT) as file:
                file.writelines(piece.encode() for piece in report_html(history, wanted))
            print(printable(f"The report is in {given.report}"))
        elif given.json or given.csv:
            lines = (csv_lines if given.csv else json_lines)(history, wanted, gaps=given.gaps)
            sys.stdout.buffer.writelines(line.encode() for line in lines)
        else:
            sys.stdout.writelines((gap_lines if given.gaps else table_lines)(history, wanted))


def _file_in_settings(config: Path | None) -> Path:
    """The history that a listener with these settings keeps."""
    from ..settings import LOCAL_CONFIG, load_settings, settings_file
    from ..web.folder import history_file

    config = settings_file(config)
    settings = load_settings(config, {})
    if settings.history.file:
        return Path(settings.history.file).expanduser()
    if history_file(settings).exists():
        return history_file(settings)
    raise UsageError(
        f"name the history's FILE, or set 'file' under [history] in {config or LOCAL_CONFIG}; "
        "mclnn-listen --history FILE keeps one"
    )


def _filter(given: argparse.Namespace, history: History) -> Filter:
    since, until = (
        None if text is None else parse_time(text) for text in (given.since, given.until)
    )
    if since and until and since >= until:
        raise UsageError(
            f"--since ({local_time(since, None)}) must be earlier than --until "
            f"({local_time(until, None)}); for a whole day, give the next day as --until"
        )
    labels: list[str] = []
    known = history.labels(unheard_too=True)
    for typed in given.label:
        parts = [typed] if typed in known else typed.split(",")
        labels += (_chosen("label", part.strip(), known) for part in parts)
    known = _with_folders(history.sources()) if given.source else []
    sources = [_chosen("source", typed, known) for typed in given.source]
    return Filter(since, until, tuple(labels), tuple(sources))


def _with_folders(sources: Iterable[str]) -> list[str]:
    """The sources' names, then the folders that recordings among them lie in."""
    names = dict.fromkeys(sources)
    for name in list(names):
        if "://" not in name:
            names |= {name[:end]: None for end, letter in enumerate(name) if letter == os.sep}
    return [name for name in names if name]


def _chosen(kind: str, typed: str, known: list[str]) -> str:
    """The known name that `typed` means, whatever its letter case."""

    def plain(name: str) -> str:
        return printable(name).casefold().replace(" ", "_").removeprefix("./").rstrip(os.sep)

    matches = [typed] if typed in known else [one for one in known if plain(one) == plain(typed)]
    if len(matches) == 1:
        return matches[0]
    hint = suggestion(typed, matches or known) if known else "it is empty"
    if len(known) > MAX_CHOICES_SHOWN and not hint.endswith("?"):
        hint = f"leave --{kind} out to see them all"
    raise UsageError(f"the history has no {kind} '{typed}'; {hint}")


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: show(argv))

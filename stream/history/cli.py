"""mclnn-history"""

import argparse
import sys
from pathlib import Path

from ...model.common.errors import Parser, UsageError, run_command
from ...model.common.files import REPORT, atomic_write, check_output
from ...model.common.text import printable
from . import edits
from .filters import Filter, parse_filter
from .formats import csv_lines, json_lines
from .reader import History
from .report import report_html
from .report_folder import REPORT_FILE, write_report_folder
from .table import gap_lines, level_lines, table_lines

PROGRAM = "mclnn-history"
EXAMPLES = {
    "home.db --since 8h": "what happened in the night",
    "home.db --since 7d --label dog --report barking.html": "a week of barking, to print",
    "home.db --since 2026-05-02 --until 2026-05-03 --csv > day.csv": "one day, for a spreadsheet",
    "home.db --hours 22:00-07:00 --min-seconds 30 --report-folder nights": "to send on, with clips",
    "home.db --since today --source bedroom --delete": "delete events and their clips",
    "--since yesterday --gaps": "when nobody was listening, from the history in the settings",
}
TABLES = {"events": table_lines, "gaps": gap_lines, "levels": level_lines}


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
    add("--hours", metavar="FROM-TO", help="only these hours of each day, as 22:00-07:00")
    add("--min-level", metavar="DB", help="at least this loud: -30 in dBFS, or 55 if calibrated")
    add("--min-seconds", metavar="LENGTH", help="at least this long, as 30 or 5min")
    add("--kept", action="store_true", help="only those that are kept")
    add("--id", action="append", default=[], help="only this one, as --json gives it; repeatable")
    output = parser.add_argument_group("what to do (by default, print a table)")
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one line for each event")
    add("--csv", action="store_true", help="print them for a spreadsheet")
    add("--report", type=Path, metavar="FILE.html", help="write a page of charts, to print")
    add("--report-folder", type=Path, metavar="DIR", help="write that page and the events' clips")
    add("--keep", action="store_true", help="keep them from the quota and from keep_days")
    add("--unkeep", action="store_true", help="stop keeping them")
    add("--delete", action="store_true", help="delete them and their clips, after asking")
    output.add_argument("--yes", action="store_true", help="delete without asking")
    add = (
        parser.add_argument_group("what to print (by default, events)")
        .add_mutually_exclusive_group()
        .add_argument
    )
    parser.set_defaults(listing="events")
    for listing, meaning in ("gaps", "the gaps in listening"), ("levels", "each minute's noise"):
        add(f"--{listing}", dest="listing", action="store_const", const=listing, help=meaning)
    return parser


def show(argv: list[str] | None) -> None:
    given = _parser().parse_args(argv)
    reports, changes = (
        given.report or given.report_folder,
        given.keep or given.unkeep or given.delete,
    )
    if given.listing != "events" and (reports or changes):
        reason = (
            f"a report always shows the {given.listing}"
            if reports
            else "only events can be changed"
        )
        raise UsageError(f"{reason}; leave --{given.listing} out")
    if given.report:
        check_output(given.report, REPORT)
    # A report is for sending on, so it does not tell where the recordings are.
    with History(
        given.file or _file_in_settings(given.config), hide_paths=bool(reports)
    ) as history:
        wanted = _filter(given, history)
        if given.report:
            with atomic_write(given.report, REPORT) as file:
                file.writelines(piece.encode() for piece in report_html(history, wanted))
            print(printable(f"The report is in {given.report}"))
        elif given.report_folder:
            clips = _counted(write_report_folder(given.report_folder, history, wanted), "clip")
            print(printable(f"The report is in {given.report_folder / REPORT_FILE}, with {clips}"))
        elif given.delete:
            _delete(history, wanted, ask=not given.yes)
        elif changes:
            events = _counted(edits.keep(history.path, wanted, given.keep), "event")
            print(f"Keeping {events}." if given.keep else f"No longer keeping {events}.")
        elif given.json or given.csv:
            lines = (csv_lines if given.csv else json_lines)(history, wanted, None, given.listing)
            sys.stdout.buffer.writelines(line.encode() for line in lines)
        else:
            sys.stdout.writelines(TABLES[given.listing](history, wanted))


def _delete(history: History, wanted: Filter, *, ask: bool) -> None:
    deletion = history.deletion(wanted)
    history.close()  # while it is open, SQLite's log keeps what is deleted
    if deletion.spared:
        spared = _counted(deletion.spared, "event")
        print(f"Sparing {spared}, kept or still on. With --kept, the kept ones are deleted.")
    if ask and deletion.events:
        what = f"{_counted(deletion.events, 'event')} and {_counted(deletion.clips, 'clip')}"
        print(f"Delete {what}? This cannot be undone. [y/N] ", end="", flush=True)
        if not (answer := sys.stdin.readline()):
            print()
            raise UsageError("nobody answered, so nothing was deleted; add --yes")
        if answer.strip().lower() not in ("y", "yes"):
            print("Nothing was deleted.")
            return
    print(f"Deleted {_counted(edits.delete(history.path, wanted, deletion.newest), 'event')}.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _file_in_settings(config: Path | None) -> Path:
    """The history that a listener with these settings keeps."""
    from ..data_folder import history_file
    from ..settings import LOCAL_CONFIG, load_settings, settings_file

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
    # An empty value, as an unset variable of a script gives, must not widen what is deleted.
    for flag, value in vars(given).items():
        if value == "" or (isinstance(value, list) and "" in value):
            raise UsageError(
                f"--{flag.replace('_', '-')} is empty; give it a value or leave it out"
            )
    return parse_filter(
        history,
        since=given.since,
        until=given.until,
        labels=given.label,
        sources=given.source,
        min_level=given.min_level,
        min_seconds=given.min_seconds,
        hours=given.hours,
        ids=given.id,
        kept=given.kept,
    )


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: show(argv))

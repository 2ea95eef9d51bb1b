import csv
import io
import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from mclnn.stream.history.cli import main
from mclnn.stream.history.edits import relabel
from tests.rigs import sounds
from tests.rigs.histories import clip_file, event, fill, minute, period, store

FORMULA = '=1+1;"<script>\x1b[2J犬'


def at(text):
    return datetime.fromisoformat(f"2020-10-{text}")


@pytest.fixture(autouse=True)
def night_in_berlin():
    """A history of the night in which the clocks went back from 03:00 to 02:00."""
    heard = [
        event("dog", at("24T23:59+02"), 60),
        event("dog", at("25T02:30+02"), 30, level_db=-3.5),
        event("dog", at("25T02:30+01"), 90),
        event(FORMULA, at("25T23:30+01"), 1, "@hall"),
        event("dog", at("26T00:00+01"), 4)[:1],
    ]
    periods = [
        period("yard", "listening", at("24T22:00+02"), at("25T05:00+01")),
        period("yard", "lost", at("25T05:00+01"), at("25T07:00+01"), "unplugged"),
        period("yard", "listening", at("25T07:00+01"), at("26T01:00+01")),
    ]
    store(Path("h.db"), heard, periods)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        patch.setenv("XDG_DATA_HOME", str(Path("data").absolute()))
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def history(capsys):
    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == bool(status)
        return err or out

    return run


SUNDAY = ("h.db", "--since", "2020-10-25", "--until", "2020-10-26")


def test_the_table_ends_with_totals_and_gaps(history):
    lines = [" ".join(line.split()) for line in history(*SUNDAY, "--label", "Dog").splitlines()]
    assert lines == [
        "began label source length score dBFS clip",
        "2020-10-25 02:30:00 dog yard 30.0 s 50% -3.5 (clips off)",
        "2020-10-25 02:30:00 dog yard 1 min 30 s 50% -30.0 (clips off)",
        "",
        "Heard from 2020-10-25 00:00:00 to 2020-10-26 00:00:00:",
        "dog 2 events 2 min 00 s",
        "",
        "Gaps in listening to yard:",
        "2020-10-25 05:00:00 to 2020-10-25 07:00:00 2 h 00 min lost: unplugged",
    ]
    assert "\x1b" not in history("h.db")


def test_nothing_happened_is_told_from_nobody_was_listening(history):
    quiet = history("h.db", "--since", "2020-10-25 10:00", "--until", "2020-10-25 11:00")
    assert re.fullmatch(r"No events from .*\n\nNo gaps in listening\.\n", quiet)
    assert re.fullmatch(
        r"(?s)No events .* 8 h 00 min  not running \(still going on, .* 2020-10-26 01:00:00\)\n",
        history("h.db", "--since=8h"),
    )


def test_json_and_csv_hold_the_same_and_names_stay_text(history):
    lines = [json.loads(line) for line in history("h.db", "--json").splitlines()]
    assert [one["began"][11:] for one in lines[1:3]] == ["02:30:00.000+02:00", "02:30:00.000+01:00"]
    assert (lines[3]["label"], lines[4]["state"]) == (FORMULA, "unfinished")
    text = history("h.db", "--csv")
    assert text.startswith("\ufeff")
    lines[3] |= {"label": "'" + FORMULA.replace("\x1b", "\\x1b"), "source": "'@hall"}
    cells = [{key: "" if one is None else str(one) for key, one in row.items()} for row in lines]
    assert list(csv.DictReader(io.StringIO(text[1:]))) == cells
    gap = json.loads(history(*SUNDAY, "--gaps", "--json"))
    assert (gap["reason"], gap["duration"]) == ("lost", 7200)
    assert list(next(csv.DictReader(history(*SUNDAY, "--gaps", "--csv")[1:].split("\r\n")))) == [
        *gap
    ]


def test_the_report_counts_by_local_day_and_hour(history):
    for _ in range(2):  # a report replaces an earlier one
        history(*SUNDAY, "--report", "report.html")
    page = Path("report.html").read_text()
    dog, _, unattended = [
        re.findall(r'<td class="(\w+)">([^<\n]*)', row)[:26] for row in page.split("Sun 2020")[1:]
    ]
    assert [(hour, text) for hour, (_, text) in enumerate(dog[:24]) if text] == [(2, "2")]
    assert [hour for hour, (name, _) in enumerate(dog) if name == "deaf"] == [5, 6]
    assert (dog[24:], unattended[24]) == ([("sum", "2"), ("sum", "2.0")], ("sum", "120.0"))
    assert "23 h 00 min of 25 h 00 min" in page
    for words in ("not calibrated", "A model gave", "longest", "loudest", "lost: unplugged"):
        assert words in page
    assert not re.search(r"<script|\x1b|src=|href=|url\(", page)


def test_a_long_report_gives_every_day_its_count(history):
    fill(Path("long.db"), 500, 100, until=at("26T00:00+01") + timedelta(90), labels=["dog"])
    history("long.db", "--until", "2021-02-01", "--report", "report.html")
    drawn = Path("report.html").read_text().split("The longest")[0]
    assert drawn.count("<svg") == 2
    assert sum(map(int, re.findall(r"<td>(\d+)<br>", drawn))) == 500


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["h.db", "--label", "dog,dgo"], "no label 'dgo'; did you mean 'dog'?"),
        (["h.db", "--source", "yrad"], "no source 'yrad'; did you mean 'yard'?"),
        (["h.db", "--since", "today", "--until", "yesterday"], "must be earlier"),
        (["h.db", "--hours", "night"], "write two times of day"),
        (["h.db", "--min-level", "55"], "no source is calibrated"),
        (["h.db", "--min-seconds", "nan"], "is not a length"),
        (["h.db", "--delete", "--yes", "--label", ""], "--label is empty"),
        (["h.db", "--delete", "--yes", "--id", "abc"], "no event whose id is 'abc'"),
        (["h.db", "--delete", "--gaps"], "only events can be changed"),
        (["h.db", "--report-folder", "."], "name a new or empty folder"),
        (["h.db", "--report", "h.db"], "is not an mclnn report"),
        (["h.db", "--csv", "--json"], "not allowed with"),
        (["missing.db"], "there is no history in missing.db"),
        (["."], "is not an mclnn history"),
        ([], "name the history's FILE"),
    ],
)
def test_a_wrong_request_names_its_cause_and_changes_nothing(history, arguments, cause):
    before = Path("h.db").read_bytes()
    assert cause in history(*arguments, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == {Path("h.db"): before}


def test_with_no_file_it_reads_the_one_in_the_settings(history):
    Path("config.toml").write_text('[history]\nfile = "h.db"')
    assert history("--json") == history("h.db", "--json")


def test_what_is_not_a_sound_history_is_refused(history):
    sounds.save(Path("a.wav"), sounds.hiss(1))
    assert "is not an mclnn history" in history("a.wav", status=2)
    Path("cut.db").write_bytes(Path("h.db").read_bytes()[:9000])
    assert "cannot read the history cut.db" in history("cut.db", status=1)
    with closing(sqlite3.connect("h.db")) as connection:
        connection.execute("PRAGMA user_version = 3")
    assert "newer mclnn" in history("h.db", status=2)


def test_events_whose_time_is_unknown_are_never_passed_over_in_silence(history):
    store(Path("h.db"), [event("rooster", None, source="card/1.wav", time=75)])
    assert re.search(r"1 min 15 s in +rooster(?s:.*)\nHeard:\n", history("h.db", "--source=card/"))
    assert "Left out: 1 from recordings whose start is unknown" in history(*SUNDAY)
    history(*SUNDAY, "--report", "report.html")
    assert re.search(r"time is unknown(?s:.*)rooster", Path("report.html").read_text())


def listed(history, field, *arguments):
    return [json.loads(line)[field] for line in history("h.db", "--json", *arguments).splitlines()]


@pytest.mark.parametrize(
    ("arguments", "durations"),
    [
        (["--label", "door bell,KNOCKING"], [7, 8]),
        (["--min-level=-10 dB"], [30]),
        (["--min-level", "60"], [7, 8]),
        (["--min-seconds", "1min"], [60, 90]),
        (["--hours", "23:45-02:45"], [60, 30, 90, None]),
        (["--hours", "11am-1pm", "--source", "card"], [7]),
    ],
)
def test_events_are_chosen_by_name_level_length_and_hours(history, arguments, durations):
    heard = [
        event("doorbell", at("25T12:00+01"), 7, "card/a.wav"),
        event("door_wood_knock", at("25T13:00+01"), 8, "card/b.wav"),
    ]
    store(Path("h.db"), heard, calibration_db=95.0)
    assert listed(history, "duration", *arguments) == durations


def test_a_corrected_event_has_its_new_label_everywhere_until_that_is_undone(history):
    before, [loudest] = history("h.db", "--json"), listed(history, "id", "--min-level", "-10")
    for label in ("siren", "fox"):
        relabel(Path("h.db"), {loudest: label, "unknown": label})
    assert listed(history, "heard_as", "--label", "fox") == ["dog"]
    assert re.search(r"fox .* corrected from dog(?s:.*)fox +1 event", history("h.db"))
    assert '"fox"' in history("h.db", "--csv")
    history(*SUNDAY, "--report", "report.html")
    assert re.search(r"<h2>fox(?s:.*)fox \(corrected from dog\)", Path("report.html").read_text())
    relabel(Path("h.db"), {loudest: None})
    assert history("h.db", "--json") == before


def test_deleting_asks_with_the_count_and_spares_what_is_kept(history, monkeypatch):
    Path("notes.flac").touch()
    clips = [clip_file(), clip_file(), "notes.flac"]
    heard = [event("cat", at("25T12:00+01"), clip=clip) for clip in clips]
    store(Path("h.db"), heard)
    assert history("h.db", "--keep", "--id", heard[0][0].id) == "Keeping 1 event.\n"
    for answer, status, said, left in [
        ("", 2, "add --yes", 3),
        ("no\n", 0, "Nothing was deleted", 3),
        ("Y\n", 0, "Sparing 1 event.*Delete 2 events and 2 clips.*Deleted 2", 1),
    ]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert re.search(said, history("h.db", "--label=cat", "--delete", status=status), re.DOTALL)
        assert len(listed(history, "id", "--label=cat")) == left
    assert [Path(clip).exists() for clip in clips] == [True, False, True]
    assert heard[1][0].id.encode() not in Path("h.db").read_bytes()
    assert history("h.db", "--kept", "--delete", "--yes") == "Deleted 1 event.\n"
    assert (list(Path("clips").iterdir()), len(listed(history, "id"))) == ([], 5)


def test_the_report_shows_no_hour_as_quiet_in_which_one_source_was_dead(history):
    store(Path("h.db"), periods=[period("hall", "listening", at("24T22:00+02"), at("25T12:00+01"))])
    history(*SUNDAY, "--label", "dog", "--report", "report.html")
    row = Path("report.html").read_text().split("Sun 2020")[1]
    cells = re.findall(r'<td class="(\w+)">([^<\n]*)', row)
    assert [hour for hour in range(24) if cells[hour][0] == "partial"] == [5, 6, *range(12, 24)]
    assert cells[24] == ("sum", "2*")


def test_a_report_since_1900_leaves_out_the_years_of_which_nothing_is_known(history):
    store(Path("h.db"), [event("dog", datetime.fromisoformat("1970-01-02T00:00Z"))])
    history("h.db", "--since", "1900-01-01", "--until", "2020-10-26", "--report", "report.html")
    page = Path("report.html").read_text()
    assert "From <b>1970-01-02" in page
    assert f"3 of {364 + 299}" in page
    assert "Years in which nothing was listened to are left out" in page
    history("h.db", "--since", "2021-05-01", "--until", "2021-05-02", "--report", "report.html")
    assert "listened to for 0.0 s of 24 h 00 min" in Path("report.html").read_text()


def test_the_noise_log_is_listed_and_drawn_and_says_whether_it_is_calibrated(history):
    night = [minute(at(f"25T02:{29 + n}+01"), db) for n, db in enumerate((-60, -40, -50, -60))]
    store(Path("h.db"), minutes=night)
    store(Path("h.db"), minutes=[minute(at("25T12:00+01"), -40, "hall")], calibration_db=90.0)
    assert listed(history, "labels", "--levels") == [[], ["dog"], ["dog"], [], []]
    assert listed(history, "leq_db", "--levels", "--min-level", "-55") == [-40, -50]
    assert listed(history, "source", "--levels", "--hours", "11-13") == ["hall"]
    assert re.search(r"12:00:00 +50.0 +60.0 +45.0  dB\(A\)  hall", history("h.db", "--levels"))
    assert '"dBFS(A), uncalibrated",-40.0' in history("h.db", "--levels", "--csv")
    history(*SUNDAY, "--report", "report.html")
    hall, yard = Path("report.html").read_text().split("<h2>Noise at ")[1:]
    assert re.match(r"(?s)hall, in dB\(A\).*Leq 50.0, maximum 60.0", hall)
    assert re.match(r"(?s)yard, in dBFS\(A\), uncalibrated.*Leq -45.5, maximum -30.0.*>dog<", yard)


def test_a_report_folder_holds_its_clips_and_no_path_of_this_machine(history):
    clips = [clip_file(), clip_file()]
    heard = [
        event(label, at("25T12:00+01"), 2, str(Path("card/a.wav").absolute()), clip=clip)
        for label, clip in zip(("dog", "cat"), clips, strict=True)
    ]
    store(Path("h.db"), heard)
    assert "with 1 clip" in history("h.db", "--label=dog", "--report-folder", "out")
    page = Path("out/report.html").read_text()
    [played] = re.findall(r'<audio [^>]*src="([^"]+)"', page)
    assert Path("out", played).read_bytes() == Path(clips[0]).read_bytes()
    assert list(Path("out/clips").iterdir()) == [Path("out", played)]
    assert ">card/a.wav" in page
    assert str(Path.cwd()) not in page

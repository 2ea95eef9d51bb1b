"""Which events are told. The notices go through Apprise to a server that records them."""

import re
import tomllib
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.common.schema import parse
from mclnn.stream.messages import Acknowledged, Failed, Ongoing, Pause, Status, Summary, now
from mclnn.stream.outputs.alerts.digest import Digest
from mclnn.stream.outputs.alerts.output import Alerts
from mclnn.stream.outputs.history import HistoryOutput
from mclnn.stream.settings import Settings
from tests.rigs import needs
from tests.rigs.outputs import WATCHED, apply, drain, end, running, setup, start, status
from tests.rigs.receivers import Hook
from tests.rigs.servers import HOST

needs.module("apprise")
NOWHERE = f"ntfy://{HOST}:1/unused"
TWO_SOURCES = {"yard": WATCHED, "hall": WATCHED}
MORNING = datetime.fromisoformat("2026-05-02 05:00Z")


class Bench:
    """The alerts, with a clock that the test moves."""

    def __init__(self, alerts_hook):
        self.hook, self.seconds = alerts_hook, 0.0
        self.url = f"ntfy://{HOST}:{alerts_hook.port}/home"
        self.alerts = Alerts(clock=lambda: self.seconds, calendar=self.now)

    def now(self):
        return MORNING + timedelta(seconds=self.seconds)

    def use(self, *rules, sources=TWO_SOURCES, named=True, calibration_db=None, **more):
        rules = [{"notify": self.url} | rule for rule in rules]
        plain = setup(sources, alerts=rules, **more)
        sources = (
            replace(one, named=named, calibration_db=calibration_db) for one in plain.sources
        )
        apply(self.alerts, replace(plain, sources=tuple(sources)))

    def go_on(self, started, *durations, level_db=-120):
        for duration in durations:
            self.alerts.send(Ongoing(started.source, started.label, started.id, duration, level_db))

    def mute(self, on):
        self.alerts.send(Pause("yard", "mute", on, None, now()))

    def hear(self, *arguments, duration=1.0, **fields):
        self.alerts.send(started := start(*arguments, **fields))
        self.alerts.send(end(started, duration))

    def wait(self, seconds):
        for step in [10] * (seconds // 10) + [seconds % 10]:
            self.seconds += step
            self.alerts.tick()

    def told(self, part="title"):
        """The notices since the last call."""
        drain(self.alerts)
        notices = [body[part] for body in self.hook.accepted]
        self.hook.tries.clear()
        return notices


@pytest.fixture
def bench():
    with Hook() as hook:
        yield (bench := Bench(hook))
        bench.alerts.close()


def test_a_bare_rule_tells_of_the_alert_labels_and_no_others(bench):
    bench.use({})
    for label in ("rain", "siren", "dog"):
        bench.hear(label)
    assert bench.told() == ["Siren in the yard", "Dog in the yard"]


def test_a_rule_keeps_to_its_labels_and_sources_however_they_are_typed(bench):
    bench.use({"labels": "Rain", "sources": ["HALL"]})
    for label, source in (("rain", "yard"), ("siren", "hall"), ("rain", "hall")):
        bench.hear(label, source)
    assert bench.told() == ["Rain in the hall"]


def test_a_cooldown_holds_back_only_its_own_label_and_source_and_counts_them(bench):
    bench.use({"cooldown_seconds": 60})
    for label, source in [("dog", "yard")] * 3 + [("siren", "yard"), ("dog", "hall")]:
        bench.hear(label, source)
    assert bench.told() == ["Dog in the yard", "Siren in the yard", "Dog in the hall"]
    bench.wait(61)
    bench.hear("dog")
    bench.wait(61)
    bench.hear("dog")
    first, second = bench.told("message")
    assert "2 more were held back" in first
    assert "held back" not in second


def test_a_sound_that_outlasts_its_cooldown_is_told_when_that_ends_and_once(bench):
    bench.use({})
    bench.hear("dog")
    bench.alerts.send(barking := start("dog", time=61))
    bench.go_on(barking, 100, 239)
    assert len(bench.told()) == 1
    bench.go_on(barking, 240, 900)
    [message] = bench.told("message")
    assert message.endswith("It has gone on for 4 min.")


@pytest.mark.parametrize(("label", "told"), [("doorbell", 3), ("dog", 2)])
def test_each_label_has_a_cooldown_that_suits_it(bench, label, told):
    bench.use({})
    for time in (0, 20, 400):
        bench.hear(label, time=time)
    assert len(bench.told()) == told


def test_a_smoke_alarm_that_starts_again_is_told_at_once_whatever_the_rules_cooldown(bench):
    bench.use({"cooldown_seconds": 1800})
    bench.hear("smoke_alarm", time=0, duration=5)
    bench.alerts.send(start("smoke_alarm", time=65))
    alarm = "Smoke alarm in the yard"
    assert bench.told() == [alarm, "Smoke alarm stopped in the yard", alarm]


def test_an_alarm_repeats_each_minute_until_it_is_acknowledged_and_its_end_is_told(bench):
    command = {"command": ["sh", "-c", "echo ran >> runs"]}
    bench.use(command, labels={"Siren": {"severity": "critical"}}, time_zone="UTC")
    bench.alerts.send(siren := start(began=MORNING))
    bench.go_on(siren, 59.9, 60.2, 119, 120.5, 121, 179)
    bench.alerts.send(Acknowledged("yard", "siren", siren.id, now()))
    bench.go_on(siren, 180, 500)
    bench.alerts.send(end(siren, 600))
    assert bench.told("message")[1:] == [
        "It has gone on for 60 s. It began at 05:00:00 on Sat 2 May.",
        "It has gone on for 2 min. It began at 05:00:00 on Sat 2 May.",
        "It stopped at 05:10:00 on Sat 2 May, after 10 min.",
    ]
    assert Path("runs").read_text() == "ran\n"


def test_an_outage_is_followed_by_the_first_notice_and_the_latest_repeat_alone(bench):
    bench.use({})
    bench.hook.stop()
    bench.alerts.send(smoke := start("smoke_alarm"))
    for minutes in (1, 2, 3):
        bench.wait(60)
        bench.go_on(smoke, 60 * minutes)
    bench.hook.start()
    first, latest = bench.told("message")
    assert ("91% sure" in first, "3 min" in latest) == (True, True)


def test_a_live_source_that_ends_while_others_go_on_is_deaf(bench):
    bench.use({})
    bench.alerts.send(Summary("hall", 1, 0, None, {}))
    bench.wait(61)
    assert bench.told() == ["Not listening in the hall"]


def test_an_alarm_whose_microphone_dies_is_not_said_to_have_stopped(bench):
    bench.use({})
    bench.alerts.send(smoke := start("smoke_alarm"))
    bench.alerts.send(end(smoke, interrupted=True))
    assert bench.told()[1] == "Smoke alarm no longer heard in the yard"


def test_a_rule_for_smoke_takes_in_co_and_a_low_battery_is_told_once_a_day(bench):
    bench.use({"labels": ["smoke_alarm", "low_battery"]})
    bench.alerts.send(start("co_alarm", "hall"))
    bench.hear("low_battery", time=0, duration=100)
    bench.alerts.send(chirps := start("low_battery", time=3600))
    bench.go_on(chirps, *range(0, 3 * 86_400 - 3600, 600))
    assert bench.told() == ["CO alarm in the hall"] + ["Low battery in the yard"] * 3


def test_an_unknown_sound_is_told_only_by_a_rule_that_names_it_and_from_its_level_on(bench):
    bench.use({})
    bench.hear("unknown_sound")
    for least, calibration_db in ((-30, None), (70, 100)):
        rule = {"labels": "unknown_sound", "min_level_db": least, "cooldown_seconds": 0}
        bench.use(rule, calibration_db=calibration_db)
        bench.alerts.send(noise := replace(start("unknown_sound"), level_db=-50))
        bench.go_on(noise, 1, level_db=-31)
        assert bench.told() == []
        bench.go_on(noise, 2, level_db=-29)
        [message] = bench.told("message")
        assert "dBFS" in message


def test_a_rule_can_wait_for_several_events_in_a_time(bench):
    bench.use({"min_events": 3, "within_seconds": 600, "cooldown_seconds": 0})
    for time in (0, 400, 700):
        bench.alerts.send(bark := start("dog", time=time))
        bench.go_on(bark, 1, 2, 3)
        bench.hear("dog", "hall", time=3 * time)
    assert bench.told() == []
    for time in (800, 810, 820):
        bench.hear("dog", time=time)
    [message] = bench.told("message")
    assert "That makes 3 within 10 min." in message


def test_a_mute_holds_back_all_but_smoke_and_what_goes_on_is_told_after_it(bench):
    bench.use({})
    bench.mute(True)
    bench.hear("dog")
    bench.hear("dog", "hall")
    bench.alerts.send(start("smoke_alarm"))
    bench.alerts.send(barking := start("dog"))
    assert bench.told() == ["Dog in the hall", "Smoke alarm in the yard"]
    bench.mute(False)
    bench.go_on(barking, 30)
    [message] = bench.told("message")
    assert "1 more was held back" in message


def test_a_privacy_pause_is_no_loss(bench):
    bench.use({})
    for state in ("lost", "paused"):
        bench.alerts.send(status(state))
    bench.wait(100)
    bench.alerts.send(status("listening"))
    assert bench.told() == []


@pytest.mark.parametrize(
    ("source", "named", "title"),
    [
        ("front_door", True, "Knocking at the front door"),
        ("upstairs", True, "Knocking upstairs"),
        ("cam 2", True, "Knocking: cam 2"),
        ("a\u202eb\n", True, r"Knocking: a\u202eb\n"),
        ("default", False, "Knocking"),
    ],
)
def test_a_title_is_for_people(bench, source, named, title):
    bench.use({}, sources={source: WATCHED}, named=named)
    bench.hear("door_wood_knock", source)
    assert bench.told() == [title]


def test_a_digest_gives_the_counts_and_the_gaps_once_a_day_and_comes_on_a_quiet_one(bench):
    rule = {"digest_at": "7:10 am", "digest_only": True}
    bench.use(rule, time_zone="Europe/Berlin")
    bench.wait(0)
    for label in ("dog", "rain", "smoke_alarm", "dog"):
        bench.hear(label)
    for state, seconds in (("lost", 100), ("listening", 20), ("lost", 80), ("listening", 100)):
        bench.alerts.send(Status("yard", state, "", bench.now()))
        bench.wait(seconds)
    bench.use(rule | {"name": "edited"}, time_zone="Europe/Berlin")
    bench.alerts.send(Status("hall", "paused", "", bench.now()))
    bench.wait(299)
    assert bench.told() == []
    bench.wait(1)
    bench.alerts.send(Status("hall", "listening", "", bench.now()))
    bench.wait(86_400)
    first, second = (message.splitlines() for message in bench.told("message"))
    assert first == [
        "Since 07:00:00 on Sat 2 May, when listening began:",
        "hall was paused for 5 min, from 07:05:00 on Sat 2 May.",
        "yard was lost for 3 min, 2 times, first at 07:00:00 on Sat 2 May.",
        "yard: Dog 2, Smoke alarm 1.",
    ]
    assert second[1:] == ["There were no gaps.", "None of the rule's sounds was heard."]


def test_a_digest_takes_the_time_before_a_restart_from_the_history(bench):
    kept = setup(TWO_SOURCES, history={"file": "history.db"})
    with running(HistoryOutput(kept.settings.history), kept) as history:
        history.send(status("listening"))
        for label in ("dog", "rain", "dog"):
            history.send(event := start(label))
            history.send(end(event))
    bench.seconds = (now() - MORNING).total_seconds() + 1
    rule = {"digest_at": f"{bench.now() + timedelta(minutes=2):%H:%M}", "digest_only": True}
    bench.use(rule, history={"file": "history.db"}, time_zone="UTC")
    bench.hear("dog")
    bench.wait(180)
    [message] = bench.told("message")
    assert message.endswith("yard: Dog 3.")


@pytest.mark.parametrize("night", ["2026-03-28 20:00Z", "2026-10-24 20:00Z"])
def test_a_digest_comes_once_on_a_night_when_the_clocks_change(night):
    digest, zone = Digest(), ZoneInfo("Europe/Berlin")
    moments = (datetime.fromisoformat(night) + timedelta(minutes=step) for step in range(600))
    assert sum(digest.is_due("02:30", moment, zone) for moment in moments) == 1


def test_a_recordings_cooldown_runs_on_its_own_time(bench):
    bench.use({"cooldown_seconds": 60})
    for time in (0, 30, 70):
        bench.hear(time=time)
    assert len(bench.told()) == 2


def test_a_sound_is_told_once_it_has_gone_on_long_enough_and_a_short_one_never(bench):
    bench.use({"min_seconds": 10})
    bench.hear("dog", duration=9)
    bench.alerts.send(barking := start("dog"))
    bench.alerts.send(Ongoing("yard", "dog", barking.id, 9.9))
    assert bench.told() == []
    for duration in (10, 11):
        bench.alerts.send(Ongoing("yard", "dog", barking.id, duration))
    [message] = bench.told("message")
    assert message.endswith("It has gone on for 10 s.")
    bench.alerts.send(end(barking, 12))
    assert bench.told() == []


def test_a_sound_that_goes_on_into_the_hours_of_the_time_zone_is_told_then(bench):
    bench.use({"hours": "22:00-07:00"}, time_zone="Europe/Berlin")
    bench.alerts.send(siren := start(began=datetime.fromisoformat("2026-05-02 21:59:30+02:00")))
    assert bench.told() == []
    bench.alerts.send(Ongoing("yard", "siren", siren.id, 31))
    assert bench.told("message") == [
        "Heard at 21:59:30 on Sat 2 May, 91% sure. It has gone on for 31 s."
    ]


@pytest.mark.parametrize(
    ("hours", "days", "inside", "outside"),
    [
        ("22:00-07:00", [], ["05-02 20:00", "05-03 04:59"], ["05-02 19:59", "05-03 05:00"]),
        # Saturday's night lasts into Sunday, and Friday's is not Saturday's.
        ("10pm \N{EN DASH} 7 AM", ["Saturday"], ["05-03 02:00"], ["05-02 02:00", "05-03 21:00"]),
        ("9-17.30", "mon-fri", ["05-01 15:29"], ["05-01 15:30", "05-02 10:00"]),
        ("", ["fri-sun"], ["05-03 21:59"], ["05-03 22:00"]),
        ("00:00-24:00", [], ["05-02 22:00", "05-02 21:59"], []),
        # The clocks go forward on 29 March and back on 25 October, at 01:00 UTC.
        ("22:00-07:00", ["sat"], ["03-28 21:00", "03-29 04:59"], ["03-28 20:59", "03-29 05:00"]),
        ("22:00-07:00", ["sat"], ["10-24 20:00", "10-25 05:59"], ["10-24 19:59", "10-25 06:00"]),
    ],
)
def test_hours_and_days_follow_the_local_clock(in_berlin, hours, days, inside, outside):
    [alert] = setup(alerts=[{"notify": NOWHERE, "hours": hours, "days": days}]).settings.alerts
    covered = [
        at for at in inside + outside if alert.covers(datetime.fromisoformat(f"2026-{at}Z"), None)
    ]
    assert covered == inside


def test_a_source_that_stays_deaf_is_told_of_once_and_so_is_its_return(bench):
    bench.use({}, {"name": "the same phone again"})
    bench.alerts.send(status("lost"))
    bench.wait(59)
    bench.alerts.send(status("listening"))
    bench.alerts.send(status("lost"))
    bench.wait(59)
    assert bench.told() == []
    bench.alerts.send(status("silent"))
    bench.wait(2)
    bench.wait(100)
    bench.alerts.send(status("listening"))
    assert bench.told() == ["Not listening in the yard", "Listening again in the yard"]


def test_a_live_source_that_fails_for_good_is_deaf_unless_the_rule_declines_that(bench):
    bench.use({"sources": "yard"}, {"sources": "hall", "lost_seconds": False})
    for source in TWO_SOURCES:
        bench.alerts.send(Failed(source, "it is not audio"))
    bench.wait(61)
    assert bench.told() == ["Not listening in the yard"]


def test_cooldowns_and_losses_are_kept_when_rules_change_and_move(bench):
    bench.use({})
    bench.hear("dog")
    bench.hear("dog")
    bench.alerts.send(status("lost", "hall"))
    bench.wait(61)
    assert len(bench.told()) == 2
    bench.use({"notify": NOWHERE, "sources": "yard", "labels": "rain"}, {"cooldown_seconds": 100})
    bench.hear("dog")
    bench.wait(1)
    assert bench.told() == []
    bench.wait(40)
    bench.hear("dog")
    bench.alerts.send(status("listening", "hall"))
    barked, returned = bench.told("message")
    assert "2 more were held back" in barked
    assert "came back" in returned


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ({"labels": ["sirne"]}, "did you mean 'siren'?"),
        ({"sources": ["yrad"]}, "did you mean 'yard'?"),
        ({"hours": "22:00-25:00"}, "as in '22:00-07:00'"),
        ({"hours": "22:00"}, "as in '22:00-07:00'"),
        ({"days": ["satruday"]}, "did you mean 'sat'?"),
        ({"cooldown": 5}, "did you mean 'cooldown_seconds'?"),
        ({"digest_at": "breakfast"}, "as in '08:00'"),
        ({"digest_only": True}, "needs 'digest_at'"),
        ({"min_level_db": 70}, "yard has no calibration_db"),
        ({"notify": []}, "needs 'notify' or 'command'"),
        ({"attach_clip": True}, "--clips DIR"),
        ({"command": "lights --key SECRET"}, "list its words"),
        ({"command": ["no-such-program --key SECRET"]}, "'no-such-program'"),
    ],
)
def test_a_mistake_is_refused_with_advice(rule, advice):
    with pytest.raises(UsageError) as refusal:
        Alerts().check(setup(alerts=[{"notify": NOWHERE} | rule]))
    assert advice in str(refusal.value)
    assert "SECRET" not in str(refusal.value)


def test_a_rule_that_can_never_fire_is_warned_of_once(warned):
    rules = [{"notify": NOWHERE, "name": "night", "labels": ["dog"]}, {"notify": NOWHERE}]
    with running(Alerts(), only_rain := setup({"yard": ["rain"]}, alerts=rules)) as alerts:
        apply(alerts, only_rain)
    assert warned == [
        f"notices go to ntfy at {HOST}:1",
        "the alert 'night' waits for dog, which none of its sources watches",
        "no alert label is watched, so an alert tells of no sound; set its 'labels'",
    ]


def test_the_recipes_in_the_manual_are_valid_rules():
    recipes = re.findall(r"```toml\n(.*?)```", (needs.ROOT / "docs/alerts.md").read_text(), re.S)
    assert len(recipes) == 3
    for recipe in recipes:
        settings = tomllib.loads(recipe.replace("/usr/local/bin/lights", "true"))
        Alerts().check(replace(setup(), settings=parse(Settings, settings, "the recipe")))

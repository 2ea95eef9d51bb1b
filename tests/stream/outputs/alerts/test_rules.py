"""Which events are told. The notices go through Apprise to a server that records them."""

import re
import tomllib
from dataclasses import replace
from datetime import datetime

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.common.schema import parse
from mclnn.stream.messages import Failed, Ongoing
from mclnn.stream.outputs.alerts.output import Alerts
from mclnn.stream.settings import Settings
from tests.rigs import needs
from tests.rigs.outputs import WATCHED, apply, drain, end, running, setup, start, status
from tests.rigs.receivers import Hook
from tests.rigs.servers import HOST

needs.module("apprise")
NOWHERE = f"ntfy://{HOST}:1/unused"
TWO_SOURCES = {"yard": WATCHED, "hall": WATCHED}


class Bench:
    """The alerts, with a clock that the test moves."""

    def __init__(self, alerts_hook):
        self.hook, self.seconds = alerts_hook, 0.0
        self.url = f"ntfy://{HOST}:{alerts_hook.port}/home"
        self.alerts = Alerts(lambda: self.seconds)

    def use(self, *rules, **more):
        rules = [{"notify": self.url} | rule for rule in rules]
        apply(self.alerts, setup(TWO_SOURCES, alerts=rules, **more))

    def hear(self, *arguments, duration=1.0, **fields):
        self.alerts.send(started := start(*arguments, **fields))
        self.alerts.send(end(started, duration))

    def wait(self, seconds):
        self.seconds += seconds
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
    assert bench.told() == ["Siren: yard", "Dog: yard"]


def test_a_rule_keeps_to_its_labels_and_sources_however_they_are_typed(bench):
    bench.use({"labels": "Rain", "sources": ["HALL"]})
    for label, source in (("rain", "yard"), ("siren", "hall"), ("rain", "hall")):
        bench.hear(label, source)
    assert bench.told() == ["Rain: hall"]


def test_a_cooldown_holds_back_only_its_own_label_and_source_and_counts_them(bench):
    bench.use({"cooldown_seconds": 60})
    for label, source in [("dog", "yard")] * 3 + [("siren", "yard"), ("dog", "hall")]:
        bench.hear(label, source)
    assert bench.told() == ["Dog: yard", "Siren: yard", "Dog: hall"]
    bench.wait(61)
    bench.hear("dog")
    bench.wait(61)
    bench.hear("dog")
    first, second = bench.told("message")
    assert "2 more were held back" in first
    assert "held back" not in second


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


def test_a_sound_that_goes_on_into_the_hours_is_told_then(bench, in_berlin):
    bench.use({"hours": "22:00-07:00"})
    bench.alerts.send(siren := start(began=datetime.fromisoformat("2026-05-02 21:59:30+02:00")))
    assert bench.told() == []
    bench.alerts.send(Ongoing("yard", "siren", siren.id, 31))
    assert bench.told("message") == ["Heard siren at 21:59:30 on Sat 2 May, 91% sure."]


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
    assert bench.told() == ["Not listening: yard", "Listening again: yard"]


def test_a_live_source_that_fails_for_good_is_deaf_unless_the_rule_declines_that(bench):
    bench.use({"sources": "yard"}, {"sources": "hall", "lost_seconds": False})
    for source in TWO_SOURCES:
        bench.alerts.send(Failed(source, "it is not audio"))
    bench.wait(61)
    assert bench.told() == ["Not listening: yard"]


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

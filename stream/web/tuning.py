"""The routes that change the settings: which labels are watched, their thresholds, and an alert's
labels and hours. Nothing else can be set, and no URL, command or path is ever sent.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from starlette.requests import Request
from starlette.routing import Route

from ...model.common.errors import MclnnError, UsageError
from ...model.common.schema import Schema, parse, read_toml
from ...model.common.text import suggestion
from ..controls import Controls
from ..history.filters import Filter
from ..links import Links
from ..messages import now
from ..outputs.alerts.rules import labels_of
from ..outputs.alerts.trial import route_names, try_rule
from ..settings import LOCAL_CONFIG, Alert, LabelRule, Settings
from ..settings.rules import find_label
from ..settings.schedule import parse_hours
from ..settings.table import Threshold
from ..snapshot import Setup
from .answers import Json, get, post
from .commands import reload_or_revert
from .labels import known_labels, labels_meant
from .live import LiveFeed
from .past import open_history
from .settings_file import Edit, Tables, edit_settings, set_threshold

LOOKING_BACK = timedelta(days=7)


class LabelChange(Schema):
    """What is left out stays. A `threshold` of None brings the standard one back."""

    label: str
    watched: bool | None = None
    threshold: Threshold | None = None

    @property
    def sets_threshold(self) -> bool:
        return "threshold" in self.model_fields_set


class LabelsRequest(Schema):
    labels: list[LabelChange]


class AlertRequest(Schema):
    alert: str  # the rule's `id`
    labels: list[str]
    hours: str


class TestNoticeRequest(Schema):
    alert: str


class TuningRoutes:
    """`changing` is held while the model or the settings are being changed."""

    def __init__(
        self, live: LiveFeed, controls: Controls, links: Links, changing: threading.Lock
    ) -> None:
        self._live, self._controls, self._links, self._changing = live, controls, links, changing

    def routes(self) -> list[Route]:
        return [
            get("/api/tuning", lambda _: self._tuning()),
            post("/api/tuning/labels", LabelsRequest, self._change_labels),
            post("/api/tuning/alert", AlertRequest, self._change_alert),
            post("/api/tuning/test", TestNoticeRequest, self._test_alert),
        ]

    def _tuning(self) -> Json:
        setup = self._live.setup
        with open_history(setup.settings) as history:
            dropped = history.dropped_by_threshold(Filter(since=now() - LOOKING_BACK))
        watched, in_file = _watched(setup), []
        with suppress(UsageError):  # the banner says what is wrong with the file
            in_file = _alerts_in_file(setup)
        labels = [
            {
                "label": label,
                "watched": label in watched,
                "threshold": _own_threshold(setup, label) or _standard_threshold(setup, label),
                "standard": _standard_threshold(setup, label),
                "dropped": dropped.get(label, []),
                "overruled_in": _sources_with_own_rule(setup, label),
            }
            for label in known_labels(setup)
        ]
        alerts = [
            {
                "id": _id_of(index, alert),
                "name": alert.name,
                "labels": labels_of(alert, setup),
                "hours": alert.hours,
                "days": alert.days,
                "routes": route_names(alert),
                "editable": _place_in_file(setup.settings.alerts, index, in_file) is not None,
            }
            for index, alert in enumerate(setup.settings.alerts)
        ]
        return {"labels": labels, "alerts": alerts}

    def _change_labels(self, _: Request, body: LabelsRequest) -> Json:
        def edit(tables: Tables) -> None:
            for change in body.labels:
                if change.watched is not None:
                    _set_watched(tables, change.label, change.watched, setup)
                if change.sets_threshold:
                    set_threshold(tables, change.label, change.threshold)

        def check() -> None:
            new = self._live.setup
            for one in body.labels:
                if one.watched not in (None, one.label in _watched(new)):
                    raise MclnnError("--watch or --ignore on the command line overrules the file")
                if one.sets_threshold and _own_threshold(new, one.label) != one.threshold:
                    raise MclnnError("--threshold on the command line overrules the file")
            if not _watched(new):
                raise MclnnError("at least one sound must be watched")

        with self._changing:
            setup = self._live.setup
            _check_known(setup, [change.label for change in body.labels])
            self._save(edit, check)
        return self._tuning()

    def _change_alert(self, _: Request, body: AlertRequest) -> Json:
        def edit(tables: Tables) -> None:
            table = tables["alerts"][place]
            if set(body.labels) != set(labels_of(alert, setup)):  # else the model's stay in force
                table["labels"] = body.labels
            if hours != alert.hours:
                table["hours"] = hours

        with self._changing:
            setup, hours = self._live.setup, body.hours.strip()
            alerts, index = setup.settings.alerts, _index_of(setup, body.alert)
            alert, place = alerts[index], _place_in_file(alerts, index, _alerts_in_file(setup))
            _check_alert(setup, body.labels, hours)
            if place is None:
                raise MclnnError("this rule is not in the settings file, so it cannot be changed")
            self._save(edit)
        return self._tuning()

    def _test_alert(self, _: Request, body: TestNoticeRequest) -> Json:
        setup = self._live.setup
        outcomes = try_rule(setup, _index_of(setup, body.alert), self._links)
        return {"outcomes": [{"route": one.route, "failure": one.failure} for one in outcomes]}

    def _save(self, edit: Edit, check: Callable[[], None] = lambda: None) -> None:
        reload_or_revert(self._controls, edit_settings(_file_of(self._live.setup), edit), check)


def _file_of(setup: Setup) -> Path:
    return setup.config or LOCAL_CONFIG


def _check_known(setup: Setup, labels: list[str]) -> None:
    for label in labels:
        if label not in (known := known_labels(setup)):
            raise UsageError(f"the model has no label '{label}'; {suggestion(label, known)}")


def _watched(setup: Setup) -> set[str]:
    """By [rules]. A source may have a list of its own."""
    rules = setup.settings.rules
    watched = labels_meant(setup, rules.watch) or known_labels(setup)
    return {
        label for label in watched if not any(find_label(name, [label]) for name in rules.ignore)
    }


def _standard_threshold(setup: Setup, label: str) -> float | None:
    """None for a label that has no score to judge."""
    in_model = setup.description.thresholds.get(label)
    return in_model and (setup.settings.rules.threshold or in_model)


def _own_threshold(setup: Setup, label: str) -> float | None:
    return _threshold_in(setup.settings.labels.items(), label)


def _threshold_in(tables: Iterable[tuple[str, LabelRule]], label: str) -> float | None:
    given = [rule.threshold for name, rule in tables if find_label(name, [label])]
    return next(filter(None, reversed(given)), None)


def _sources_with_own_rule(setup: Setup, label: str) -> list[str]:
    """The named sources on which the page's choice for `label` may have no effect."""
    return [
        source.name or "A source"
        for source in setup.settings.sources
        if source.watch is not None
        or source.ignore is not None
        or _threshold_in(source.labels.items(), label)
    ]


def _set_watched(tables: Tables, label: str, watched: bool, setup: Setup) -> None:
    rules = tables.setdefault("rules", {})
    ignored = [name for name in rules.get("ignore", []) if find_label(name, [label])]
    if not watched:
        if not ignored:
            rules.setdefault("ignore", []).append(label)
        return
    for name in ignored:
        rules["ignore"].remove(name)
    if rules.get("watch") and label not in labels_meant(setup, rules["watch"]):
        rules["watch"].append(label)


def _check_alert(setup: Setup, labels: list[str], hours: str) -> None:
    _check_known(setup, labels)
    if not labels:
        raise UsageError("choose at least one sound")
    try:
        parse_hours(hours or "0-0")
    except ValueError as error:
        raise UsageError(f"'{hours}' are not hours; {error}") from error


def _id_of(index: int, alert: Alert) -> str:
    """It changes with the rule, so that a page that is out of date changes no other one."""
    return f"{index}-{hashlib.sha256(repr(alert).encode()).hexdigest()[:8]}"  # a repr has no secret


def _index_of(setup: Setup, alert_id: str) -> int:
    for index, alert in enumerate(setup.settings.alerts):
        if _id_of(index, alert) == alert_id:
            return index
    raise MclnnError("this rule has been changed elsewhere; load the page again")


def _place_in_file(alerts: list[Alert], index: int, in_file: list[Alert]) -> int | None:
    """Which of the file's rules the running `alerts[index]` is. None for one from --notify.

    Its index does not tell: the listener leaves some rules out, and their commands and labels too.
    """

    def same(other: Alert) -> bool:
        ignored = {"command", "labels"}
        return other.model_dump(exclude=ignored) == alerts[index].model_dump(exclude=ignored)

    places = [place for place, one in enumerate(in_file) if same(one)]
    twins = [at for at, one in enumerate(alerts) if same(one)]
    return places[twins.index(index)] if len(places) == len(twins) else None


def _alerts_in_file(setup: Setup) -> list[Alert]:
    path = _file_of(setup)
    return parse(Settings, read_toml(path), path).alerts if path.is_file() else []

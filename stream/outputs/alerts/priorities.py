"""Finds, among a service's own priorities, the one for a notice."""

from typing import Any, NamedTuple

import apprise

from ....model.common.errors import UsageError
from ....model.common.text import suggestion
from .notices import Urgency

PARAMETERS = ("priority", "urgency", "level", "severity")  # as services call it in their URLs
SWITCHES = ("critical", "urgent")  # the parameters of services that know only yes and no
# For each urgency, the first of these words that a service has. Some have only numbers.
WORDS = {
    "critical": "emergency max now fatal critical urgent P1 time_sensitive high 5 2 1",
    "high": "high timeSensitive time-sensitive time_sensitive P2 4",
    "low": "moderate low passive P4 -1",  # on Pushover and Gotify, "low" would show nothing
}
# What people and Apprise's manual also call ntfy's priorities.
NTFY_SYNONYMS = {"urgent": "max", "emergency": "max", "normal": "default", "moderate": "low"}
NTFY_SYNONYMS |= {"1": "min", "2": "low", "3": "default", "4": "high", "5": "max"}


class Scale(NamedTuple):
    """A parameter of a service's URLs, and the values that it takes."""

    parameter: str
    words: list[str]
    numbers: range  # that it takes besides

    def word_for(self, urgency: str) -> str | None:
        return next((word for word in WORDS.get(urgency, "").split() if word in self.words), None)


class Priorities:
    """The priority that one URL asks for is that of ordinary sounds.

    A critical notice always gets the service's highest, and a quiet one never more than its usual.
    """

    def __init__(self, plugin: apprise.NotifyBase, query: dict[str, str]) -> None:
        arguments: dict[str, Any] = plugin.template_args
        self._scales = [
            _scale(name, arguments[name]["values"])
            for name in PARAMETERS
            if "values" in arguments.get(name, ())
        ]
        self._switches = [name for name in SWITCHES if name in arguments]
        self._asked = {
            scale.parameter: _understood(typed, scale, str(plugin.service_name))
            for scale in self._scales
            if (typed := query.get(scale.parameter, "").strip())
        }

    def parameters(self, urgency: Urgency) -> dict[str, str | None]:
        """What to set in the URL's query. None removes a parameter."""
        chosen: dict[str, str | None] = {}
        for scale in self._scales:
            asked = None if urgency in ("critical", "quiet") else self._asked.get(scale.parameter)
            word = scale.word_for("low" if urgency == "quiet" else urgency)
            chosen[scale.parameter] = asked or word
        if urgency in ("critical", "quiet"):
            chosen |= dict.fromkeys(self._switches, "yes" if urgency == "critical" else None)
        return chosen


def _scale(parameter: str, values: dict[object, object] | tuple[object, ...]) -> Scale:
    words = [str(one) for one in (values.values() if isinstance(values, dict) else values)]
    numbers = [one for one in values if isinstance(one, int)]
    return Scale(parameter, words, range(min(numbers, default=0), max(numbers, default=-1) + 1))


def _understood(typed: str, scale: Scale, service: str) -> str:
    """Apprise would take a priority that it does not know for the default, without a word."""
    plain = typed.lower()
    if service == "ntfy":
        meant = (word for synonym, word in NTFY_SYNONYMS.items() if synonym.startswith(plain))
        plain = next(meant, plain)
    if plain in map(str, scale.numbers):
        return plain
    for word in scale.words:
        if word.lower().startswith(plain):
            return word
    if plain in ("urgent", "max") and (highest := scale.word_for("critical")):
        return highest
    if scale.words[0].lstrip("-").isdigit() and plain.isalpha():
        return typed  # these services have names for their numbers, and refuse any other
    raise UsageError(
        f"{service} has no {scale.parameter} '{typed}'; {suggestion(typed, scale.words)}"
    )

"""What a label is: its name for people, how much it matters, and how its events are timed.

A model file lists these facts for its own labels. The table here is where an export takes them
from, and it answers for any label that a file does not list.
"""

from typing import Literal

from pydantic import Field

from .schema import Schema

Severity = Literal["low", "normal", "high", "critical"]

SMOKE_ALARM, CO_ALARM, LOW_BATTERY = "smoke_alarm", "co_alarm", "low_battery"
DAY_SECONDS = 86_400


class LabelFacts(Schema):
    """What a model file says about one label. Settings can change its severity and its times."""

    name: str  # for people; as untrusted as the label itself
    alert: bool = False  # sent by --notify, and coloured in the display and on the page
    severity: Severity = "normal"  # "critical" is for danger to life
    hold_seconds: float = Field(3.0, ge=0)  # a longer pause ends an event
    cooldown_seconds: float = Field(300.0, ge=0)  # the least time from one notice to the next
    includes: list[str] = []  # settings that name this label take in these too


_BUILT_IN: dict[str, dict[str, object]] = {
    # Most CO alarms were called `smoke_alarm` before they had a label, so settings rely on that.
    SMOKE_ALARM: {
        "alert": True,
        "severity": "critical",
        "hold_seconds": 4,
        "cooldown_seconds": 0,
        "includes": [CO_ALARM],
    },
    # After four minutes, a CO alarm may sound only once a minute.
    CO_ALARM: {
        "name": "CO alarm",
        "alert": True,
        "severity": "critical",
        "hold_seconds": 70,
        "cooldown_seconds": 0,
    },
    # The hold outlasts one chirp that was not heard.
    LOW_BATTERY: {"alert": True, "hold_seconds": 130, "cooldown_seconds": DAY_SECONDS},
    "glass_breaking": {"alert": True, "severity": "high", "cooldown_seconds": 30},
    "gun_shot": {"name": "Gunshot", "alert": True, "severity": "high", "cooldown_seconds": 30},
    "scream": {"alert": True, "severity": "high", "cooldown_seconds": 60},
    "doorbell": {"alert": True, "cooldown_seconds": 5},
    "door_wood_knock": {"name": "Knocking", "alert": True, "cooldown_seconds": 10},
    "crying_baby": {"name": "Baby crying", "alert": True},
    "dog": {"alert": True},
    "siren": {"alert": True},
    "chirping_birds": {"name": "Birds"},
    "clock_alarm": {"name": "Alarm clock"},
    "clock_tick": {"name": "Clock ticking"},
    "door_wood_creaks": {"name": "Creaking"},
    "drinking_sipping": {"name": "Drinking"},
    "hand_saw": {"name": "Sawing"},
    "keyboard_typing": {"name": "Typing"},
    "water_drops": {"name": "Dripping"},
}


def default_facts(label: str) -> LabelFacts:
    """The facts of a built-in label. Any other is named by its own words, and is no alert."""
    words = label.replace("_", " ").strip() or label
    name = words[:1].upper() + words[1:] if words.islower() else words
    return LabelFacts.model_validate({"name": name} | _BUILT_IN.get(label, {}))


def default_alerts() -> list[str]:
    """The built-in labels that are alerts."""
    return sorted(label for label, facts in _BUILT_IN.items() if facts.get("alert"))

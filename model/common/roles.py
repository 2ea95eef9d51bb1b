"""What a label is for, beyond naming a sound. A preset sets this, and the model file keeps it."""

from .schema import Schema


class Roles(Schema):
    """The labels that play each role. A name that the model does not know has no effect.

    The defaults serve version 1 files, which were written without roles.
    """

    # Worth waking someone for: sent by --notify, and coloured in the display and on the page.
    alerts: list[str] = [
        "crying_baby",
        "dog",
        "door_wood_knock",
        "doorbell",
        "glass_breaking",
        "gun_shot",
        "scream",
        "siren",
        "smoke_alarm",
    ]
    # No clip is kept in which one of these was heard, unless the user allows it.
    private: list[str] = ["speech"]
    # These go on underneath other sounds, so hearing one casts no doubt on the others.
    backdrop: list[str] = ["speech", "music"]

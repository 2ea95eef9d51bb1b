"""Users' text, made safe to show."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

# Greedy up to the last '@', so that a password with a bare '@', '#', '/' or space is hidden whole.
CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:]*:(?:(?!://).)*|[^\s/]*)@")
SECRET_PARAMETER = re.compile(r"(?i)([?&;/_](?:pass\w*|pwd|\w*token|\w*key|secret)=)[^&\s]*")


def without_password(text: str) -> str:
    """`text` with the credentials of each URL in it removed."""
    return SECRET_PARAMETER.sub(r"\1***", CREDENTIALS.sub("", text))


def printable(text: str) -> str:
    """`text` with no password, and with control codes spelled out instead of obeyed."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char
        for char in without_password(text)
    )


def suggestion(typed: object, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest choice, else the choices."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(typed).lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return "choose from " + ", ".join(choices)

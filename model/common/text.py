"""Users' text, made safe to show."""

import difflib
import re
from collections.abc import Iterable

HIDDEN = "***"
# Control codes, line separators, the codes that set the direction of writing, and lone surrogates.
# Joiners are not among them, since Persian and emoji are written with those.
CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

# No list of the names of secrets could be complete, so this lists the parameters of cameras and
# stream servers that are not secret. A source is named after its URL, and its MQTT topics after its
# name, so a change to this list renames some users' sensors.
HARMLESS_NAMES = """
    action app audio audiocodec audiostream camera ch channel channelid chid chn chno codec
    compression enablesrtp format fps h264 h265 id idc ids inst line linktype media mode mp4
    multicast port profile profilename proto quality rate real_stream res resolution src stream
    streamid streamprofile streamtype subtype tcp trackid transport transportmode type udp unicast
    user username usr video videocodec
"""
HARMLESS = "|".join(HARMLESS_NAMES.split())

# This runs to the last '@', so that a password with a bare '@', '#', '/' or space is hidden whole.
CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:]*:(?:(?!://).)*|[^\s/]*)@")
# A URL's path and query, up to the next space.
AFTER_HOST = re.compile(r"(://[^\s/?#]*)(\S+)")
PARAMETER = re.compile(
    rf"""
    (?P<shown>
        [?&;/](?:{HARMLESS})(?:=[\w.,+-]*(?![\w.,+%-]|:\S)|(?=[&:]|$))  # has a plain value or none
        | [=?&]\*\*\*(?=\W{{0,2}}$)  # is hidden, and ends a phrase
    )
    | (?P<unnamed>[?&])(?!\w*(?:pass|pwd)\w*=)[^&=]+=*(?=&|$)  # a token with no name
    | =[^&]*  # any other value
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_values(path_and_query: str) -> str:
    """That part of a URL, with every parameter's value hidden unless it is known to be harmless."""
    return PARAMETER.sub(
        lambda match: match["shown"] or (match["unnamed"] or "=") + HIDDEN, path_and_query
    )


def without_password(text: str) -> str:
    """`text` with no user's name and password in any URL, nor any value that may be a secret."""
    return AFTER_HOST.sub(lambda url: url[1] + without_values(url[2]), CREDENTIALS.sub("", text))


def printable(text: str) -> str:
    """`text` with no password, and with control codes spelled out instead of obeyed."""
    return without_controls(without_password(text))


def without_controls(text: str) -> str:
    """`text` with each code that moves the cursor or reorders a line spelled out, as in \\x1b."""
    return CONTROLS.sub(lambda code: ascii(code[0])[1:-1], text)


def suggestion(typed: object, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest choice, else the choices."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(typed).lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return "choose from " + ", ".join(choices)

"""URLs that may hold a password, or a secret in their path."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

from ..model.common.errors import UsageError
from ..model.common.text import HARMLESS_NAMES, HIDDEN, without_password

# No list can tell a secret from a plain word, so these are the words that a camera's or a relay's
# URL is known to hold. An unnamed source is called by its URL, and its MQTT topics by its name, so
# a change to this list renames some users' sensors.
HARMLESS_WORDS = """
    aac admin all amp api asf av avc axis back bcs bin cam cgi channels default door false flv front
    g711 garage garden gate hall hd hevc high hls index ipcam isapi live low m3u8 m4a main master
    medium mid mjpg mp mpeg ogg onvif opus password pcm pcma pcmu playlist porch preview realmonitor
    rtsp sd sdp streaming streams sub track tracks true ts wav yard
"""
_WORD = "|".join(sorted({*HARMLESS_WORDS.split(), *HARMLESS_NAMES.split()}, key=len, reverse=True))
# A few such words with small numbers, as in h264Preview_01_main; or a channel, a port or a size.
HARMLESS_PART = re.compile(
    rf"(?:(?:{_WORD})(?:[-_.]?\d{{1,3}}(?:_\d)?)?[-_.]?){{1,5}}"
    r"|\d{1,3}(?:\.sdp)?|1935|\d{3,4}x\d{3,4}|\*\*\*",
    re.IGNORECASE,
)
SCHEME_AND_HOST = re.compile(r"(?:[^/]*://)?[^/?#]*")
# A part of a path, or a parameter's value. `without_password` has seen to the query's names.
PART = re.compile(r"(?<=[/=;#])[^/?&=;#]+|(?<=[?&])[^/?&=;#]++(?!=)")


def public_url(url: str) -> str:
    """What may be shown of `url`: its scheme, its host, and what is known to be harmless."""
    # A space would end the URL, and leave the rest of a secret in view.
    url = without_password(re.sub(r"\s", "%20", url))
    server = SCHEME_AND_HOST.match(url)
    end = server.end() if server else 0
    return url[:end] + PART.sub(
        lambda part: part[0] if HARMLESS_PART.fullmatch(part[0]) else HIDDEN, url[end:]
    )


def split_url(url: str) -> SplitResult:
    """The parts of `url`, or an error that shows no password."""
    shown = public_url(url)
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises unless it is a number
    except ValueError:
        parts = None
    before_last_at = url.partition("://")[2].rpartition("@")[0]
    if ":" in before_last_at and (not parts or any(char in before_last_at for char in "#@/? ")):
        raise UsageError(
            # The URL comes last: an @ after it would be taken for the end of a password.
            "a password holds a special character; percent-encode it: %23 for #, %40 for @ "
            f"(in the path too), %2F for /, %3F for ?, %20 for a space, in {shown}"
        )
    if not parts or not parts.hostname or "://" not in url or any(char.isspace() for char in url):
        raise UsageError(f"'{shown}' is not a URL of the form scheme://host:port/path")
    return parts


def credentials(parts: SplitResult) -> tuple[str, str] | None:
    """The user's name and password, decoded, if the URL has them."""
    if parts.username is None:
        return None
    return unquote(parts.username), unquote(parts.password or "")


def scheme_only(url: str) -> str:
    """What may be shown of a URL in which any part can be a token, even the host."""
    scheme = re.match(r"[A-Za-z][\w+.-]*://", url)
    return (scheme[0] if scheme else "") + HIDDEN


def without_parts_of(url: str, text: str) -> str:
    """`text`, such as a library's error, with every word of `url` but its scheme hidden."""
    rest = url.partition("://")[2] or url
    words = {word for form in (rest, unquote(rest)) for word in re.split(r"[/:@?&=#,]", form)}
    for word in sorted(filter(None, words), key=len, reverse=True):
        # A short word is hidden only where it stands alone, or "1" would spoil "401".
        pattern = re.escape(word) if len(word) > 5 else rf"(?<!\w){re.escape(word)}(?!\w)"
        text = re.sub(pattern, HIDDEN, text, flags=re.IGNORECASE)
    return text

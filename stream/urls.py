"""URLs that may hold a password."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

from ..model.common.errors import UsageError
from ..model.common.text import HIDDEN, without_password


def split_url(url: str) -> SplitResult:
    """The parts of `url`, or an error that shows no password."""
    # A space would end the URL, and leave the rest of a secret in view.
    shown = without_password(re.sub(r"\s", "%20", url))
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

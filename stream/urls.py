"""URLs that may hold a password."""

from urllib.parse import SplitResult, unquote, urlsplit

from ..model.common.errors import UsageError
from ..model.common.text import without_password


def split_url(url: str) -> SplitResult:
    """The parts of `url`, or an error that shows no password."""
    shown = without_password(url)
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
    if parts.username is None:
        return None
    return unquote(parts.username), unquote(parts.password or "")

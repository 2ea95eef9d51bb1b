"""A route to a phone or an inbox, through Apprise. Only this module imports it."""

import logging
import re
import smtplib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import apprise

from ....model.common.errors import UsageError
from ....model.common.text import suggestion
from ...urls import scheme_only, without_parts_of
from ..outbox import TryAgain
from ..remote import Faulted, Refused, Unavailable, refusal
from .notices import Notice

# With no addresses of images, a notice holds nothing that a phone would fetch.
ASSET = apprise.AppriseAsset(
    app_id="mclnn",
    app_desc="mclnn",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    async_mode=False,
    interpret_emojis=False,
)
# How Apprise's services word an HTTP status. ntfy adds two digits of its own.
HTTP_STATUS = re.compile(r"error[=: ]+([345]\d\d)")
PUBLIC_NTFY = "the public server ntfy.sh"


class Complaint(NamedTuple):
    """A warning that Apprise logged, and the exception that it was handling at the time."""

    text: str
    error: BaseException | None


_complaints: ContextVar[list[Complaint]] = ContextVar("complaints")


class _Collector(logging.Handler):
    """Apprise tells why it failed only in its log, which holds tokens and must not be shown."""

    def emit(self, record: logging.LogRecord) -> None:
        _complaints.get([]).append(Complaint(record.getMessage(), sys.exception()))


_apprise_log = logging.getLogger("apprise")
_apprise_log.addHandler(_Collector(logging.WARNING))
_apprise_log.propagate = False


@contextmanager
def _collecting() -> Iterator[list[Complaint]]:
    token = _complaints.set(complaints := list[Complaint]())
    try:
        yield complaints
    finally:
        _complaints.reset(token)


class Service:
    """One Apprise URL. Any part of it may be a token, so only its service and server are named."""

    def __init__(self, url: str, *, with_clips: bool) -> None:
        self._url = url = url.strip()
        with _collecting() as complaints:
            plugin = apprise.Apprise.instantiate(url, asset=ASSET)
        # Apprise merely warns of a recipient that it cannot use, and goes on without it.
        if plugin is None or any("invalid" in one.text.lower() for one in complaints):
            raise UsageError(self._why_unusable(complaints))
        if plugin.service_name == "ntfy" and not getattr(plugin, "topics", None):
            raise UsageError("the ntfy URL names no topic; write ntfy://HOST/TOPIC")
        if not 0 <= (plugin.port or 0) <= 65_535:
            raise UsageError(f"the {plugin.service_name} URL has a port above 65535")
        self.name = _describe(plugin)
        if with_clips and not plugin.attachment_support:
            raise UsageError(f"{self.name} takes no attachments; remove attach_clip from its alert")
        self._sender = apprise.Apprise(plugin, asset=ASSET)

    def deliver(self, notice: Notice) -> None:
        with _collecting() as complaints:
            delivered = self._sender.notify(
                notice.body,
                notice.title,
                apprise.NotifyType(notice.tone),
                body_format=apprise.NotifyFormat.TEXT,  # so that users' names are not markup
                attach=notice.clip,
            )
        if not delivered:
            raise self._failure(complaints[0] if complaints else Complaint("it failed", None))

    def abort(self) -> None:
        """A request ends with the program."""

    def _failure(self, complaint: Complaint) -> Exception:
        """Tells an outage from a refusal."""
        text, error = complaint
        if isinstance(error, smtplib.SMTPResponseException):
            kind = Unavailable if error.smtp_code < 500 else Refused
            return kind(self._hidden(f"it answers {error.smtp_code} {error.smtp_error!r}"))
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            return Refused("it refuses the recipient")
        if isinstance(error, OSError):  # which the errors of `requests` are too
            return TryAgain(f"cannot reach it ({self._hidden(_root_cause(error))})")
        if status := HTTP_STATUS.search(text):
            return refusal(int(status[1]), f"it answers {status[1]} ({self._hidden(text)})")
        return Faulted(self._hidden(text))

    def _why_unusable(self, complaints: list[Complaint]) -> str:
        scheme, found, _ = self._url.partition("://")
        if not found or not scheme.isalnum():
            return "a notice's URL must begin with its service, as in ntfy://HOST/TOPIC"
        if scheme.lower() in ("http", "https"):
            return (
                f"{scheme_only(self._url)} names no service that takes notices; write "
                "ntfy://HOST/TOPIC for an ntfy server (ntfys:// with TLS), or use --webhook"
            )
        if scheme.lower() not in (schemes := apprise.NotificationManager().schemas()):
            advice = suggestion(scheme, schemes)
            advice = advice if advice.endswith("?") else "Apprise's documentation lists them"
            return f"there is no service '{scheme}' for notices; {advice}"
        plugin = apprise.NotificationManager()[scheme.lower()]
        cause = f" ({self._hidden(complaints[0].text)})" if complaints else ""
        return f"the {plugin.service_name} URL is wrong{cause}; see {plugin.setup_url}"

    def _hidden(self, text: str) -> str:
        return without_parts_of(self._url, text).rstrip(".")


def _describe(plugin: apprise.NotifyBase) -> str:
    name, host = str(plugin.service_name), plugin.host or ""
    if name == "ntfy" and getattr(plugin, "mode", "") == "cloud":
        return PUBLIC_NTFY
    # Some services keep a token where the host would be, so only a plain server is named.
    is_a_server = name == "ntfy" or (
        "host" in plugin.template_tokens
        and ("." in host or plugin.port)
        and host in plugin.url(privacy=True)
    )
    port = f":{plugin.port}" if plugin.port else ""
    return f"{name} at {host}{port}" if is_a_server else name


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)

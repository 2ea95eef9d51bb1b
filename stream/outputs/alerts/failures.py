"""Why Apprise failed. It tells that only in its log, which holds tokens and must not be shown."""

import logging
import re
import smtplib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..outbox import TryAgain, Undelivered
from ..remote import Faulted, Refused, Unanswered, Unavailable, refusal

# How Apprise's services word an HTTP status. ntfy adds two digits of its own.
HTTP_STATUS = re.compile(r"error[=: ]+([345]\d\d)")
REDIRECT_ADVICE = "give the final address, which for HTTPS begins as in ntfys:// or gotifys://"


class Redirected(Refused):
    """The server asks for the same request at another address, which is safe to follow."""


class Complaint(NamedTuple):
    """What Apprise logged of a failure, and the exception that it was handling at the time."""

    text: str
    error: BaseException | None


_complaints: ContextVar[list[Complaint]] = ContextVar("complaints")


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        # The mail service logs a server's refusal at the level of debugging.
        if record.levelno >= logging.WARNING or isinstance(error, smtplib.SMTPException):
            _complaints.get([]).append(Complaint(record.getMessage(), error))


_apprise_log = logging.getLogger("apprise")
_apprise_log.addHandler(_Collector())
_apprise_log.setLevel(logging.DEBUG)
_apprise_log.propagate = False


@contextmanager
def collecting() -> Iterator[list[Complaint]]:
    """A list that gathers the complaints of this thread."""
    token = _complaints.set(complaints := list[Complaint]())
    try:
        yield complaints
    finally:
        _complaints.reset(token)


def failure_from(complaints: list[Complaint], hide: Callable[[str], str]) -> Undelivered:
    """The first failure that is worth another try, or else the first. `hide` removes secrets."""
    failures = [_classify(complaint, hide) for complaint in complaints] or [Refused("it failed")]
    return next((failure for failure in failures if type(failure) is not Refused), failures[0])


def _classify(complaint: Complaint, hide: Callable[[str], str]) -> Undelivered:
    text, error = complaint
    if isinstance(error, smtplib.SMTPResponseException):
        kind = Unavailable if error.smtp_code < 500 else Refused
        return kind(hide(f"it answers {error.smtp_code} {error.smtp_error!r}"))
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code = min(code for code, _ in error.recipients.values())
        return (Unavailable if code < 500 else Refused)(f"it answers {code} to a recipient")
    if isinstance(error, OSError):  # which the errors of `requests` are too
        chain = list(_causes(error))
        cause = hide(getattr(chain[-1], "strerror", None) or str(chain[-1]))
        if any(map(_arose_while_connecting, chain)):
            return TryAgain(f"cannot reach it ({cause})")
        if isinstance(chain[-1], TimeoutError):
            return Unanswered("it gave no answer in time")
        return Faulted(f"the connection broke ({cause})")
    if match := HTTP_STATUS.search(text):
        status = int(match[1])
        detail = f", a redirect; {REDIRECT_ADVICE}" if status < 400 else f" ({hide(text)})"
        cause = f"it answers {status}{detail}"
        return Redirected(cause) if status in (307, 308) else refusal(status, cause)
    return Refused(hide(text))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _arose_while_connecting(error: BaseException) -> bool:
    """Then nothing was sent. Libraries raise the same errors before and after, so look where."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name in ("connect", "starttls") for frame, _ in frames)

"""The routes that pause, resume and acknowledge, and waiting for the listener's answer."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from starlette.requests import Request
from starlette.routing import Route

from ...model.common.errors import MclnnError
from ...model.common.schema import Schema
from ...model.common.text import printable
from ..controls import Controls
from ..messages import PauseKind
from .answers import Json, post

ANSWER_SECONDS = 120.0  # a reload may have to build the corrected model again

Answer = TypeVar("Answer")


class PauseRequest(Schema):
    kind: PauseKind
    source: str | None = None
    seconds: float | None = None


class ResumeRequest(Schema):
    kind: PauseKind | None = None
    source: str | None = None


class AcknowledgeRequest(Schema):
    event: str | None = None
    source: str | None = None


def command_routes(controls: Controls) -> list[Route]:
    def pause(_: Request, body: PauseRequest) -> Json:
        return _message(controls.pause(body.kind, body.source, body.seconds))

    def resume(_: Request, body: ResumeRequest) -> Json:
        return _message(controls.resume(body.kind, body.source))

    def acknowledge(_: Request, body: AcknowledgeRequest) -> Json:
        return _message(controls.acknowledge(body.event, body.source))

    return [
        post("/api/pause", PauseRequest, pause),
        post("/api/resume", ResumeRequest, resume),
        post("/api/acknowledge", AcknowledgeRequest, acknowledge),
    ]


def _message(answer: Future[str]) -> Json:
    return {"message": printable(wait_for(answer))}


def wait_for(answer: Future[Answer]) -> Answer:
    """Blocks until the listener has answered a command. A refusal is raised."""
    try:
        return answer.result(ANSWER_SECONDS)
    except TimeoutError:
        raise MclnnError(f"the listener has not answered for {ANSWER_SECONDS:.0f} s") from None


def reload_or_revert(
    controls: Controls, revert: Callable[[], object], check: Callable[[], None] = lambda: None
) -> None:
    """Has the listener take up files that were just written, and then calls `check`.

    If either raises, `revert` puts the files back. So what is on the disk is what is in use.
    """
    try:
        wait_for(controls.reload())
        check()
    except MclnnError as error:
        revert()
        with suppress(MclnnError):  # the old files may be at fault too, which the banner then says
            wait_for(controls.reload())
        raise MclnnError(f"nothing was changed, because {error}") from error

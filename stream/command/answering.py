"""Carries out the commands that come through `Controls`, and answers each."""

import logging
from datetime import timedelta

from ...model.common.errors import MclnnError, UsageError, explain
from ..controls import (
    AcknowledgeCommand,
    AudioCommand,
    Command,
    PauseCommand,
    ReloadCommand,
    ResumeCommand,
)
from ..messages import PauseKind, now
from ..outputs.hub import Hub
from ..outputs.summaries import counted
from ..session.loop import Session
from ..session.pauses import KINDS
from .reloading import Reloader

log = logging.getLogger("mclnn")

MAX_PAUSE_SECONDS = 366 * 86_400


def answer(command: Command, session: Session, reloader: Reloader, hub: Hub) -> None:
    """The outputs are told of a command's effect before its sender is."""
    try:
        match command:
            case PauseCommand():
                command.answer.set_result(_pause(command, session, hub))
            case ResumeCommand():
                command.answer.set_result(_resume(command, session, hub))
            case AcknowledgeCommand():
                command.answer.set_result(_acknowledge(command, session, hub))
            case AudioCommand():
                command.answer.set_result(session.recent_audio(command.source))
            case ReloadCommand():
                reloader.ask(command.answer)
    except MclnnError as refusal:
        command.answer.set_exception(refusal)
    except Exception as error:  # no command may end the listener
        command.answer.set_exception(MclnnError(explain(error)))


def _pause(command: PauseCommand, session: Session, hub: Hub) -> str:
    kind, seconds = _known(command.kind), command.seconds
    session.names(command.source)
    if seconds is not None and not 0 < seconds <= MAX_PAUSE_SECONDS:
        raise UsageError("a pause lasts more than 0 seconds, and a year at most")
    until = None if seconds is None else now() + timedelta(seconds=seconds)
    session.pauses.pause(kind, command.source, until)
    what = "Muted" if kind == "mute" else "Stopped listening to"
    end = "until resumed" if seconds is None else f"for {_length(seconds)}"
    return f"{what} {command.source or 'all sources'} {end}." + _apply_pauses(session, hub)


def _resume(command: ResumeCommand, session: Session, hub: Hub) -> str:
    session.names(command.source)
    for kind in KINDS if command.kind is None else [_known(command.kind)]:
        session.pauses.resume(kind, command.source, session.names(None), now())
    what = "Unmuted" if command.kind == "mute" else "Resumed"
    return f"{what} {command.source or 'all sources'}." + _apply_pauses(session, hub)


def _apply_pauses(session: Session, hub: Hub) -> str:
    """Gives a remark for the answer if the pauses could not be stored."""
    hub.publish(session.apply_pauses())
    if fault := session.pauses.save(now()):
        log.warning("the change of a pause will not survive a restart: %s", fault)
        return " This will not survive a restart, because it could not be stored."
    return ""


def _acknowledge(command: AcknowledgeCommand, session: Session, hub: Hub) -> str:
    acknowledged = session.acknowledge(command.event_id, command.source)
    hub.publish([*acknowledged])
    if acknowledged:
        return "Acknowledged."
    return "That sound is over." if command.event_id else "No sound is on."


def _known(kind: PauseKind) -> PauseKind:
    if kind not in KINDS:
        raise UsageError(f"a pause is 'mute' or 'privacy', and not '{kind}'")
    return kind


def _length(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds % size == 0:
            return counted(int(seconds // size), unit)
    return f"{seconds:g} s"

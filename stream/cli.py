"""mclnn-listen"""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from threadpoolctl import threadpool_limits

from ..model.common.errors import UsageError, run_command
from .arguments import PROGRAM, parse_arguments, settings_in
from .engines.models import open_model
from .outputs.hub import Hub
from .outputs.lines import Lines
from .outputs.recording import LabelTrack, Plot
from .session import Session
from .settings import Settings, Source, load_settings
from .sources.plan import Planned, plan

LOCAL_CONFIG = Path("config.toml")


def listen(argv: list[str] | None) -> int:
    arguments = parse_arguments(argv)
    config = arguments.config or (LOCAL_CONFIG if LOCAL_CONFIG.is_file() else None)
    settings = load_settings(config, settings_in(arguments))
    if arguments.list_devices or arguments.check:
        from .check import check, print_devices

        if arguments.list_devices:
            print_devices()
            return 0
        devices = [*arguments.device, *(one.device for one in settings.sources)]
        device = next((one for one in devices if one is not None), None)
        return check(open_model(settings.model), device, settings.provider)
    threadpool_limits(1)  # between two small products, idle BLAS threads would spin
    session = Session(
        open_model(settings.model),
        settings,
        _sources(arguments, settings),
        duration=arguments.duration,
        scores=arguments.scores,
    )
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or not _ignored(signal.SIGHUP)):
            signal.signal(getattr(signal, name), lambda *_: session.stop())
    reports = _reports(arguments, session)
    hub = Hub(session)
    _add_terminal(hub, session, arguments, str(config or "the defaults"))
    hub.outputs += reports
    try:
        session.run(hub.publish)
    finally:
        hub.close()
    return 1 if session.failures else 0


def _ignored(number: int) -> bool:
    """As under nohup."""
    return signal.getsignal(number) == signal.SIG_IGN


def _sources(arguments: argparse.Namespace, settings: Settings) -> list[Planned]:
    if "" in arguments.inputs:
        raise UsageError("an input's name is empty; give a file, a URL or -")
    if arguments.raw and not arguments.inputs:
        raise UsageError("--raw describes an input; add - for standard input, or a file")
    flagged = [Source(device=device) for device in arguments.device]
    flagged += [Source(input=typed, raw=arguments.raw) for typed in arguments.inputs]
    if arguments.demo:
        if flagged:
            raise UsageError("--demo plays its own sounds; give it no input or device")
        from .sources.demo import Demo

        return [(Demo(), Source(input=Demo.name))]
    return plan(flagged or settings.sources, settings, wait_for_devices=not flagged)


def _reports(arguments: argparse.Namespace, session: Session) -> list[LabelTrack | Plot]:
    paths = [path for path in (arguments.labels, arguments.plot) if path]
    if paths and len(session.planned) > 1:
        raise UsageError("--labels and --plot describe one recording; give one input")
    for path in paths:
        if path.is_dir() or path.resolve() == Path(session.planned[0][1].input or "").resolve():
            raise UsageError(f"{path} is a folder, or the recording itself; name a new file")
    reports: list[LabelTrack | Plot] = [LabelTrack(arguments.labels)] if arguments.labels else []
    if arguments.plot:
        plot = Plot(arguments.plot, session.pipeline.model.description.front_end)
        session.pipeline.taps.append(plot.hear)
        reports.append(plot)
    return reports


def _add_terminal(hub: Hub, session: Session, arguments: argparse.Namespace, config: str) -> None:
    json = arguments.json or arguments.scores
    inputs = [source for source, _ in session.planned]
    live = any(source.live for source in inputs)
    if live and not json and sys.stdout.isatty():
        from .outputs.display.screen import Screen

        hub.outputs.append(Screen(session, hub.outputs, config))
        return
    # Waiting for a slow reader is right only where no audio is lost by it, and no alert delayed.
    patient = not live or not (hub.outputs or any(source.lossy for source in inputs))
    bar = None
    if not live and sys.stderr.isatty():
        from .outputs.display.progress import ProgressBar

        bar = ProgressBar(session)
        session.pipeline.taps.append(bar.hear)
        hub.outputs.append(bar)
    write = bar.write if bar and sys.stdout.isatty() else None
    hub.outputs.append(Lines(session, json=json, patient=patient, write=write))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: listen(argv))


def command() -> NoReturn:
    """Skips the libraries' clean-up, which crashes a thread that still waits on a frozen camera."""
    status = main()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)

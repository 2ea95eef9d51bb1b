"""mclnn-listen"""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from ..model.common.errors import run_command
from ..model.common.text import printable
from .command.arguments import PROGRAM, parse_arguments
from .command.loading import Loader
from .command.run import ListenerRun
from .controls import Controls
from .engines.models import AnyModel
from .service.watchdog import Watchdog
from .session.threads import one_thread
from .settings import Settings, SourceSettings
from .settings.rules import UNKNOWN_SOUND
from .snapshot import Setup
from .stages.rules import rules_for


def listen(argv: list[str] | None) -> int:
    arguments = parse_arguments(argv)
    loader = Loader(arguments)
    if arguments.list_devices:
        from .check import print_devices

        print_devices()
        return 0
    if arguments.test_alerts or arguments.list_labels or arguments.check:
        settings = loader.settings()
        model = loader.model(settings, loader.model_file(settings))
        settings = loader.fitted(settings, model)
        if arguments.test_alerts:
            from .outputs.alerts.trial import try_routes

            return try_routes(Setup(settings, model.description, ()))
        if arguments.list_labels:
            _print_labels(model, settings)
            return 0
        from .check import check

        devices = [*arguments.device, *(one.device for one in settings.sources)]
        device = next((one for one in devices if one is not None), None)
        return check(model, device, settings.provider)
    if arguments.install_service:
        from .service.install import install_service

        loaded = loader.load()
        loader.setup(loaded)  # it refuses a wrong label
        return install_service(loaded.settings, loaded.sources)
    with one_thread():
        run = ListenerRun(arguments)
        _obey_signals(run.controls)
        return run.listen(after_turn=Watchdog().feed)


def _print_labels(model: AnyModel, settings: Settings) -> None:
    """A line for each label, with its threshold under these settings."""
    description = model.description
    rules = rules_for(settings, SourceSettings(input="any"), description)
    width = max(len(label) for label in rules)
    for label in sorted(rules, key=str.casefold):
        marks = {
            "alert": label in description.alert_labels,
            "taught": label in description.taught,
            "ignored": not rules[label].watched,
        }
        shown = ", ".join(mark for mark, applies in marks.items() if applies)
        threshold = "" if label == UNKNOWN_SOUND else f"{rules[label].threshold:.2f}"
        print(printable(f"{label:<{width}}  {threshold:4}  {shown}".rstrip()))


def _obey_signals(controls: Controls) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: controls.stop())
    if sys.platform == "win32":
        return
    # In a terminal, SIGHUP says that the terminal is gone. Anywhere else it asks for a reload.
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    in_terminal, had_terminal = any(map(os.isatty, range(3))), _has_controlling_terminal()

    def hang_up(*_: object) -> None:
        gone = in_terminal or (had_terminal and not _has_controlling_terminal())
        if gone and not under_nohup:
            controls.stop()
        else:
            controls.reload()

    signal.signal(signal.SIGHUP, hang_up)


def _has_controlling_terminal() -> bool:
    """A command that was started in a terminal has one even if all its streams are redirected."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: listen(argv))


def command() -> NoReturn:
    """Skips the libraries' clean-up, which crashes a thread that still waits on a frozen camera."""
    status = main()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)

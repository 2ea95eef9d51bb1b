"""--install-service: writes what was just tried as a settings file and a systemd user unit."""

import itertools
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs
import tomli_w

from ...model.common.errors import UsageError
from ...model.common.files import atomic_write
from ...model.common.text import CONTROLS, printable
from ..settings import Settings, SourceSettings
from ..sources.base import Source
from ..sources.microphone import Microphone

UNIT = """\
# Written by mclnn-listen --install-service.
[Unit]
Description=mclnn sound detection
After=pipewire-pulse.service pulseaudio.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={program} --config {settings} --json
ExecReload=/bin/kill -HUP $MAINPID
# An alert's command may name a file from here.
WorkingDirectory=-{folder}
Restart=always
RestartSec=5
# Wrong settings do not get better by trying again.
RestartPreventExitStatus=2
# The loop itself feeds this, so a listener that hangs is restarted.
WatchdogSec=60
# The first start on a new model builds the corrections again.
TimeoutStartSec=15min
TimeoutStopSec=10
# Only the listener is told to stop. It ends its events, and then its own children.
KillMode=mixed

[Install]
WantedBy=default.target
"""
WHAT_IS_LEFT = """
To start it now and at every boot, run:

  systemctl --user daemon-reload
  systemctl --user enable mclnn
  systemctl --user restart mclnn
  loginctl enable-linger

The last line keeps it running while you are logged out.
To see what it hears: journalctl --user -fu mclnn
To change what it does, edit the settings file above. It takes them up when you save."""

# The settings that name a file or a folder, by their table.
PATH_KEYS = {"history": "file", "clips": "folder", "mqtt": "ca_file", "web": "folder"}


def install_service(settings: Settings, sources: Sequence[Source]) -> int:
    """Writes both files, and prints what is left to do. It starts nothing."""
    if sys.platform != "linux":
        raise UsageError("--install-service writes a systemd unit, which only Linux has")
    lasting = settings.model_copy(update={"sources": [_lasting(source) for source in sources]})
    root = platformdirs.user_config_path()
    settings_path, unit_path = root / "mclnn/config.toml", root / "systemd/user/mclnn.service"
    settings_text = _as_toml(lasting)
    unit_text = UNIT.format(
        program=_quoted(_program()),
        settings=_quoted(settings_path).replace("$", "$$"),
        folder=_in_unit(Path.cwd()),
    )
    _write(settings_path, settings_text, "the settings", private=True)  # they hold passwords
    _write(unit_path, unit_text, "the service", private=False)
    print(WHAT_IS_LEFT)
    return 0


def _lasting(source: Source) -> SourceSettings:
    """The settings by which `source` is found again after a reboot, from any folder."""
    settings, typed = source.settings, source.settings.input or ""
    changes: dict[str, Any] = {"ca_file": settings.ca_file and _absolute(settings.ca_file)}
    if isinstance(source, Microphone):
        # Its name is written down, so that its topics are the same if it is missing at the start.
        changes |= {"name": source.name, "device": source.lasting_device}
    elif "://" not in typed:
        if not source.endless and not (typed != "-" and Path(_absolute(typed)).is_fifo()):
            raise UsageError(
                f"{source.name} comes to an end, so it cannot be a service; "
                "give a microphone, a stream or a named pipe"
            )
        changes |= {"name": source.name, "input": _absolute(typed)}
    return settings.model_copy(update=changes)


def _as_toml(settings: Settings) -> str:
    """Only what differs from the defaults, so that a later release's better defaults apply."""
    values: dict[str, Any] = {"version": settings.version}
    values |= settings.model_dump(exclude_defaults=True)
    if "model" in values and Path(_absolute(settings.model)).is_file():
        values["model"] = _absolute(settings.model)
    for table, key in PATH_KEYS.items():
        if key in values.get(table, {}):
            values[table][key] = _absolute(values[table][key])
    heading = (
        "# Written by mclnn-listen --install-service. The project's config.toml has every key.\n"
    )
    return heading + tomli_w.dumps(_without_none(values))


def _without_none(value: Any) -> Any:
    """TOML has no null. Where None is not a setting's default, the file says `false` for it."""
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_none(inner) for inner in value]
    return False if value is None else value


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def _program() -> Path:
    """This environment's own command, whatever the service's PATH will be."""
    program = shutil.which("mclnn-listen", path=sysconfig.get_path("scripts")) or sys.argv[0]
    return Path(_absolute(program))


def _in_unit(path: Path) -> str:
    if CONTROLS.search(str(path)) or any(mark in str(path) for mark in '"\\'):
        raise UsageError(f"systemd cannot take the path {path}; run this from a plainer one")
    return str(path).replace("%", "%%")


def _quoted(path: Path) -> str:
    return f'"{_in_unit(path)}"'


def _write(path: Path, text: str, what: str, *, private: bool) -> None:
    """A different file of that name may hold the user's own changes, so it is kept."""
    content, kept = text.encode(), ""
    if path.exists() and (earlier := path.read_bytes()) != content:
        names = (path.with_name(f"{path.name}.{number}.old") for number in itertools.count(1))
        backup = next(name for name in names if not name.exists())
        with atomic_write(backup, private=private) as file:
            file.write(earlier)
        kept = f" (the file that was there is now {backup.name})"
    with atomic_write(path, private=private) as file:
        file.write(content)
    print(printable(f"Wrote {what} to {path}{kept}"))

"""Turns the command's flags and files into settings, a model and sources."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from ...export.modelfile import model_path
from ...model.common.errors import UsageError
from ...model.common.text import suggestion
from ..data_folder import corrected_model, data_folder, with_data_folder
from ..engines.models import AnyModel, open_model
from ..settings import Settings, SourceSettings, load_settings, settings_file
from ..settings.rules import find_label
from ..settings.time_zone import zone_named
from ..snapshot import Setup, SourceSetup
from ..sources.base import Source
from ..sources.choose import DEFAULT_DEVICE, choose_sources
from ..stages.rules import rules_for
from ..teach.in_use import model_in_use, newer_base
from .arguments import Arguments, settings_in
from .forgotten import without_forgotten

log = logging.getLogger("mclnn")


@dataclass(frozen=True)
class Loaded:
    """All that a listener runs with."""

    settings: Settings
    model: AnyModel
    model_file: Path
    sources: tuple[Source, ...]


class Loader:
    """Reads what the flags name: at the start, and again for each reload."""

    def __init__(self, arguments: Arguments) -> None:
        self._arguments, self._flags = arguments, settings_in(arguments)
        self.config: Path | None = None
        self.look_for_config()
        self.sources_are_flagged = bool(arguments.inputs or arguments.device or arguments.demo)
        self._refused_commands = False
        self._forgotten: list[str] = []

    def look_for_config(self) -> None:
        """The page makes a settings file for a listener that started without one."""
        if self._arguments.settings is None:
            self.config = self.config or settings_file(self._arguments.config)

    def load(self) -> Loaded:
        settings = self.settings()
        file = self.model_file(settings)
        model = self.model(settings, file)
        settings = self.fitted(settings, model)
        return Loaded(settings, model, file, tuple(self._first_sources(settings)))

    def settings(self) -> Settings:
        settings = load_settings(self.config or self._arguments.settings, self._flags)
        zone_named(settings.time_zone)
        if self.config and not self._arguments.config:
            settings = self._without_commands(settings)
        if channel := self._arguments.channel:
            sources = [one.model_copy(update={"channel": channel}) for one in settings.sources]
            settings = settings.model_copy(update={"sources": sources})
        if self.rehearsal and "history" not in self._flags:  # it did not really happen
            history = settings.history.model_copy(update={"file": ""})
            settings = settings.model_copy(update={"history": history})
        return with_data_folder(settings, demo=self.rehearsal, flagged=self._flags)

    def fitted(self, settings: Settings, model: AnyModel) -> Settings:
        """`settings`, less any taught sound that has been undone. That is said once."""
        settings, forgotten = without_forgotten(settings, model.description)
        if forgotten and forgotten != self._forgotten:
            names = ", ".join(forgotten)
            log.warning("what the settings say of %s is ignored: its teaching was undone", names)
        self._forgotten = forgotten
        return settings

    @property
    def rehearsal(self) -> bool:
        return self._arguments.demo or self._arguments.realtime

    def corrected_model(self, settings: Settings) -> Path | None:
        """Where the page writes its corrections, whether or not it has yet."""
        return corrected_model(settings) if self._arguments.use_stored_state else None

    def pause_file(self, loaded: Loaded) -> Path | None:
        """One for each listener, known by the file that lists its sources, or by their names."""
        if self.rehearsal or not self._arguments.use_stored_state:
            return None
        if self.config and loaded.settings.sources and not self.sources_are_flagged:
            identity = [str(self.config.resolve())]
        else:
            identity = sorted(source.name for source in loaded.sources)
        key = crc32(os.fsencode("\0".join(identity)))
        return data_folder(loaded.settings) / f"pauses-{key:08x}.json"

    def model_file(self, settings: Settings) -> Path:
        """The settings' model, or its corrected copy."""
        if self._arguments.use_stored_state:
            return model_in_use(settings)
        return model_path(settings.model)

    def model(self, settings: Settings, file: Path) -> AnyModel:
        if file == self.corrected_model(settings):
            return open_model(str(file))
        model = open_model(settings.model)
        if advice := newer_base(settings.model, model.description):
            log.warning("%s", advice)
        return model

    def choose(self, wanted: Sequence[SourceSettings], settings: Settings) -> list[Source]:
        return choose_sources(
            list(wanted),
            from_settings=bool(settings.sources) and not self.sources_are_flagged,
            lost_after_seconds=settings.lost_after_seconds,
            time_zone=settings.time_zone,
            realtime=self._arguments.realtime,
            start=self._arguments.start,
        )

    def setup(self, loaded: Loaded, provider: str = "cpu", sensitivity: int = 0) -> Setup:
        """What the outputs are told. A label that the model lacks is refused here."""
        settings, description = loaded.settings, loaded.model.description
        known: dict[str, tuple[str, ...]] = {}  # a folder's many recordings share their rules

        def watched(source: SourceSettings) -> tuple[str, ...]:
            if (key := repr((source.watch, source.ignore, source.labels))) not in known:
                rules = rules_for(settings, source, description)
                known[key] = tuple(label for label, rule in rules.items() if rule.watched)
            return known[key]

        def source_setup(source: Source) -> SourceSetup:
            table = source.settings
            named = table.name is not None and not source.folder
            return SourceSetup(
                source.name, source.live, watched(table), table.calibration_db, named
            )

        for source in settings.sources:
            watched(source)
        _check_paused_sources(loaded)
        return Setup(
            settings,
            description,
            tuple(map(source_setup, loaded.sources)),
            model_name=loaded.model.name,
            model_path=loaded.model_file,
            provider=provider,
            config=self.config,
            sensitivity=sensitivity,
            rehearsal=self.rehearsal,
        )

    def _first_sources(self, settings: Settings) -> list[Source]:
        arguments, channel = self._arguments, self._arguments.channel
        if arguments.demo:
            from ..sources.demo import Demo

            demo = Demo(repeat=bool(settings.web.address))
            demo.name = arguments.name or demo.name
            return [demo]
        wanted = [SourceSettings(device=device, channel=channel) for device in arguments.device]
        wanted += [
            SourceSettings(input=typed, raw=arguments.raw, channel=channel)
            for typed in arguments.inputs
        ]
        if arguments.name and not wanted and settings.sources:
            raise UsageError("--name is for an input or a --device; in the settings, write `name`")
        wanted = (
            wanted or settings.sources or [SourceSettings(device=DEFAULT_DEVICE, channel=channel)]
        )
        if arguments.name:
            if len(wanted) > 1:
                raise UsageError("--name names one source; name several under [[sources]]")
            wanted = [wanted[0].model_copy(update={"name": arguments.name})]
        return self.choose(wanted, settings)

    def _without_commands(self, settings: Settings) -> Settings:
        """A file that merely lies in the working folder may be anyone's, so it runs nothing."""
        has_commands = any(alert.command for alert in settings.alerts)
        if has_commands and not self._refused_commands:
            log.warning(
                "the commands in %s will not run; to allow them, add --config %s",
                *(self.config,) * 2,
            )
        self._refused_commands = has_commands
        alerts = [one.model_copy(update={"command": []}) for one in settings.alerts if one.notify]
        return settings.model_copy(update={"alerts": alerts})


def _check_paused_sources(loaded: Loaded) -> None:
    """A mistyped name would leave a microphone open in the hours that were meant to be private."""
    # Flags may replace the settings' sources for one run, which makes no schedule wrong.
    names = [source.name for source in loaded.sources]
    names += [one.name for one in loaded.settings.sources if one.name and one.name not in names]
    for schedule in loaded.settings.pauses:
        for name in schedule.sources:
            if not find_label(name, names):
                raise UsageError(
                    f"a pause names the unknown source '{name}'; {suggestion(name, names)}"
                )

"""Turns the command's flags and files into settings, a model and sources."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...export.modelfile import model_path
from ..engines.models import AnyModel, open_model
from ..settings import Settings, SourceSettings, load_settings, settings_file
from ..snapshot import Setup, SourceSetup
from ..sources.base import Source
from ..sources.choose import choose_sources
from ..stages.rules import rules_for
from .arguments import settings_in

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

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._flags = arguments, settings_in(arguments)
        self.config = settings_file(arguments.config)
        self.sources_are_flagged = bool(arguments.inputs or arguments.device or arguments.demo)
        self._refused_commands = False

    def load(self) -> Loaded:
        settings = self.settings()
        file = self.model_file(settings)
        model = self.model(settings, file)
        return Loaded(settings, model, file, tuple(self._first_sources(settings)))

    def settings(self) -> Settings:
        settings = load_settings(self.config, self._flags)
        if not self._arguments.config:
            settings = self._without_commands(settings)
        if channel := self._arguments.channel:
            sources = [one.model_copy(update={"channel": channel}) for one in settings.sources]
            settings = settings.model_copy(update={"sources": sources})
        if self.rehearsal and "history" not in self._flags:  # it did not really happen
            history = settings.history.model_copy(update={"file": ""})
            settings = settings.model_copy(update={"history": history})
        if settings.web.address:
            from ..web.folder import with_data_folder

            settings = with_data_folder(settings, demo=self.rehearsal, flagged=self._flags)
        return settings

    @property
    def rehearsal(self) -> bool:
        return self._arguments.demo or self._arguments.realtime

    def corrected_model(self, settings: Settings) -> Path | None:
        """Where the page writes its corrections, whether or not it has yet."""
        if not settings.web.address:
            return None
        from ..web.folder import corrected_model

        return corrected_model(settings)

    def model_file(self, settings: Settings) -> Path:
        corrected = self.corrected_model(settings)
        return corrected if corrected and corrected.is_file() else model_path(settings.model)

    def model(self, settings: Settings, file: Path) -> AnyModel:
        corrected = file == self.corrected_model(settings)
        return open_model(str(file) if corrected else settings.model)

    def choose(self, wanted: Sequence[SourceSettings], settings: Settings) -> list[Source]:
        return choose_sources(
            list(wanted),
            from_settings=not self.sources_are_flagged,
            lost_after_seconds=settings.lost_after_seconds,
            time_zone=settings.time_zone,
            realtime=self._arguments.realtime,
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

        for source in settings.sources:
            watched(source)
        return Setup(
            settings,
            description,
            tuple(SourceSetup(one.name, one.live, watched(one.settings)) for one in loaded.sources),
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

            return [Demo(repeat=bool(settings.web.address))]
        flagged = [SourceSettings(device=device, channel=channel) for device in arguments.device]
        flagged += [
            SourceSettings(input=typed, raw=arguments.raw, channel=channel)
            for typed in arguments.inputs
        ]
        sources = self.choose(flagged or settings.sources, settings)
        if channel and not (flagged or settings.sources):  # the default microphone
            sources[0].settings = sources[0].settings.model_copy(update={"channel": channel})
        return sources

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

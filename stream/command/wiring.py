"""Opens the outputs that the flags and the settings ask for. Each is imported only if it is."""

import sys

from ...model.common.errors import require
from ..controls import Controls
from ..outputs.hub import Hub
from ..outputs.lines import Lines
from ..outputs.output import Output
from .arguments import Arguments
from .loading import Loaded


def open_outputs(
    arguments: Arguments,
    loaded: Loaded,
    controls: Controls,
    instead_of_terminal: Output | None = None,
) -> Hub:
    outputs: list[Output] = []
    try:
        return _open_into(outputs, arguments, loaded, controls, instead_of_terminal)
    except BaseException:
        Hub(outputs, controls).abandon()
        raise


def _open_into(
    outputs: list[Output],
    arguments: Arguments,
    loaded: Loaded,
    controls: Controls,
    instead_of_terminal: Output | None,
) -> Hub:
    settings, clips, links = loaded.settings, None, None
    if arguments.labels or arguments.plot:
        from ..outputs.recording import LabelTrack, Plot

        outputs += [LabelTrack(arguments.labels)] if arguments.labels else []
        outputs += [Plot(arguments.plot)] if arguments.plot else []
    if settings.clips.folder:
        from ..outputs.clips import ClipSaver

        outputs.append(clips := ClipSaver(settings.clips, controls))
    if settings.history.file:
        from ..outputs.history import HistoryOutput

        outputs.append(HistoryOutput(settings.history))
    if settings.webhook.url:
        from ..outputs.webhook import WebhookOutput

        outputs.append(WebhookOutput(settings.webhook))
    if settings.metrics.address:
        require("metrics", "--metrics")
        from ..outputs.metrics import MetricsOutput

        outputs.append(MetricsOutput(settings.metrics.address))
    if settings.web.address:
        require("web", "--web")
        from ..web.output import WebOutput

        outputs.append(page := WebOutput(settings, controls))
        links = page.links
    if settings.mqtt.url:
        require("mqtt", "--mqtt")
        from ..outputs.mqtt import MqttOutput

        outputs.append(MqttOutput(settings.mqtt, controls, links))
    if instead_of_terminal:
        terminal = [instead_of_terminal]
    else:
        terminal = _terminal(arguments, loaded, controls, alone=not (outputs or settings.alerts))
    if settings.alerts or any(source.live for source in loaded.sources):  # a reload may add one
        from ..outputs.alerts.output import Alerts

        outputs.insert(0, Alerts(links))
    # The terminal comes first, so that the display shows what the others warn of.
    return Hub(terminal + outputs, controls, clips)


def _terminal(
    arguments: Arguments, loaded: Loaded, controls: Controls, *, alone: bool
) -> list[Output]:
    """The display; or else lines, below a progress bar if there are only recordings."""
    json = arguments.json or arguments.scores
    live = any(source.live for source in loaded.sources)
    if live and not json and sys.stdout.isatty():
        from ..outputs.display.screen import MOST_TAUGHT_SOURCES, Screen
        from ..teach.by_key import KeyTeacher

        few = len(loaded.sources) <= MOST_TAUGHT_SOURCES
        return [Screen(controls, KeyTeacher(controls) if few else None)]
    # Waiting for a slow reader is right only where no audio is lost by it, and no alert delayed.
    patient = not live or (alone and not any(source.lossy for source in loaded.sources))
    folder = any(source.folder for source in loaded.sources)
    if live or not sys.stderr.isatty():
        return [Lines(controls, json=json, patient=patient, closing_table=folder)]
    from ..outputs.display.progress import ProgressBar

    bar = ProgressBar(closing_table=folder and json)
    write = bar.write if sys.stdout.isatty() else None
    return [bar, Lines(controls, json=json, patient=patient, write=write, closing_table=folder)]

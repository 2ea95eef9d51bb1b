"""Which model file a listener loads: the one that its settings name, or its corrected copy.

The code that learns is slow to import, so that is done only where a copy must be built again.
"""

import hashlib
import logging
import os
import shlex
from pathlib import Path

from ...export.modelfile import PRETRAINED, BuiltFrom, Description, load_model, model_path
from ...model.common.errors import explain
from ..data_folder import corrected_model
from ..settings import Settings

log = logging.getLogger("mclnn")


def model_in_use(settings: Settings) -> Path:
    """`settings` must have been through `with_data_folder`.

    A copy that was made from another file than the named one is first built again on that.
    Whatever prevents this, the copy goes on working as it is.
    """
    named, copy = model_path(settings.model), corrected_model(settings)
    if not os.path.isfile(copy):  # noqa: PTH113
        return named
    try:
        built_from = load_model(str(copy)).description.built_from
    except Exception as error:
        log.warning("listening without the corrections, which cannot be read: %s", explain(error))
        return named
    warning = None
    if not is_built_from(built_from, named):
        from .corrector import Corrector

        log.warning("'%s' has changed since it was corrected; catching up", settings.model)
        warning = Corrector(settings).catch_up()
    elif built_from and built_from.lessons:  # the named file was taught, and may itself be behind
        warning = newer_base(settings.model, load_model(settings.model).description)
    if warning:
        log.warning("%s", warning)
    return copy


def is_built_from(built_from: BuiltFrom | None, file: Path) -> bool:
    return bool(built_from and built_from.sha256 == hashlib.sha256(file.read_bytes()).hexdigest())


def newer_base(name: str, description: Description) -> str | None:
    """Advice for the taught file `name`, if it keeps a newer shipped model from being used."""
    base = description.built_from.name if description.built_from else ""
    if not description.taught:
        return None
    command = f"mclnn-teach --model {shlex.quote(name)} -o {shlex.quote(name)} --move-to"
    if not base:
        return (
            f"{name} was taught by an earlier release, and keeps that release's model; "
            f"to move its lessons to the newest, run: {command} default"
        )
    shipped = {path.stem: path for path in PRETRAINED.glob("*.onnx")}
    if base in shipped and not is_built_from(description.built_from, shipped[base]):
        return f"{name} builds on an older '{base}' model; to move it, run: {command} {base}"
    return None

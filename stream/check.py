"""`--check` and `--list-devices`: what this machine has to listen with."""

from contextlib import closing
from itertools import islice

import numpy as np

from ..export.runtime import ort
from ..model.audio.frontend import decibels
from ..model.common.errors import MclnnError
from ..model.common.text import printable
from .engines.models import AnyModel
from .engines.providers import Provider, cuda_engine
from .session.monitor import CLIPPING
from .sources.capture import BLOCK_SECONDS
from .sources.devices import choose_device, list_devices
from .sources.microphone import Microphone

LISTEN_SECONDS = 1.5


def print_devices() -> None:
    for device in list_devices():
        default = ", the default" if device.default else ""
        facts = f"{device.rate:g} Hz, {device.channels} ch{default}"
        print(printable(f"{device.index:3}  {device.name}  ({facts})"))


def check(model: AnyModel, device: int | str | None, provider: Provider) -> int:
    """Prints its report. The exit status is 0 if listening would work as asked."""
    description, ready = model.description, True
    decisions = f"{1 / description.stride_seconds:.3g} decisions a second"
    _report("model", f"{model.name}: {len(description.labels)} labels, {decisions}")
    try:
        _report("microphone", _microphone(device))
    except MclnnError as error:
        _report("microphone", f"not working: {error}")
        ready = False
    built_in = (name.removesuffix("ExecutionProvider") for name in ort.get_available_providers())
    _report("providers", f"ONNX Runtime {ort.__version__} is built with {', '.join(built_in)}")
    try:
        _report("CUDA", f"works; its scores are within {cuda_engine(model, 2)[1]:.0e} of the CPU's")
        in_use = "cpu" if provider == "cpu" else "cuda"
    except MclnnError as error:
        _report("CUDA", f"not working: {error}")
        in_use = "none" if provider == "cuda" else "cpu"
    _report("in use", f"{in_use} (--provider {provider})")
    return 0 if ready and in_use != "none" else 1


def _report(subject: str, finding: str) -> None:
    print(printable(f"{subject:<11} {' '.join(finding.split())}"), flush=True)


def _microphone(wanted: int | str | None) -> str:
    device = choose_device(list_devices(), wanted)
    with closing(Microphone(device.name, device).blocks()) as stream:
        blocks = list(islice(stream, round(LISTEN_SECONDS / BLOCK_SECONDS)))
    samples = np.concatenate([block.samples for block in blocks])
    name = f"{device.index} ({device.name}), {device.rate:g} Hz, {device.channels} ch"
    if not samples.any():
        raise MclnnError(f"{name} gives nothing but zeros; {Microphone.silence_hint}")
    clipping = "; it clips, so lower its gain" if np.abs(samples).max() >= CLIPPING else ""
    return f"{name}: level {decibels(samples.var(axis=0).max()):.0f} dBFS{clipping}"

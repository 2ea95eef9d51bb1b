"""CPU time on one thread, from samples to events, against the baselines in the same run."""

import argparse
import itertools
import time
from collections.abc import Callable

import numpy as np

from mclnn.export.graph import Builder, empty_model, float_value
from mclnn.export.modelfile import Model, load_model
from mclnn.export.runtime import open_session
from mclnn.model.common.errors import run_command
from mclnn.stream.engines.engine import CPU_BATCH_STRIDES
from mclnn.stream.engines.providers import Provider
from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.sources.demo import demo_audio
from mclnn.stream.stages.pipeline import Pipeline
from tests.rigs.cost import multiply_adds

from . import baselines, yamnet
from .report import machine, row

AUDIO = demo_audio()  # it holds events, so that the event rule has work too
USUAL_STRIDES = 3  # what the listener takes in one step, unless a sound is being confirmed
Work = tuple[Callable[[], object], float]  # one call, and the units of work in it


def listening(
    model: Model, sources: int, strides: int, provider: Provider = "cpu", *, files: bool = False
) -> Work:
    """Each call gives every source `strides` more strides. The unit is a second of one source."""
    live, queued = (0, sources) if files else (sources, 0)
    pipeline = Pipeline(model, Settings(provider=provider), live, files=queued)
    joined = [pipeline.join(str(number), SourceSettings(input="-")) for number in range(sources)]
    size, rate = strides * model.description.stride_samples, model.description.front_end.rate
    blocks = list(AUDIO[: len(AUDIO) // size * size].reshape(-1, size, 1))
    turns = itertools.count()

    def step() -> None:
        for place, stages in enumerate(joined, next(turns)):  # each is elsewhere in the audio
            pipeline.push(stages, blocks[place % len(blocks)], rate)
        pipeline.step()

    return step, sources * size / rate


def costs(
    works: dict[str, Work], clock: Callable[[], float] = time.process_time, turns: int = 15
) -> dict[str, float]:
    """Milliseconds a unit: the median of the turns, taken in rotation so that all share noise."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(turns):
        for name, (call, units) in works.items():
            call()
            began, calls = clock(), 0
            while (spent := clock() - began) < 0.15:
                call()
                calls += 1
            times[name].append(1e3 * spent / calls / units)
    return {name: float(np.median(taken)) for name, taken in times.items()}


def peak_rate() -> Work:
    """A large matrix product in ONNX Runtime. The unit is a million multiply-adds."""
    proto, square = empty_model(), np.ones((512, 512), np.float32)
    Builder(proto.graph).op("MatMul", "x", square, name="y")
    proto.graph.input.append(float_value("x", square.shape))
    proto.graph.output.append(float_value("y", square.shape))
    session = open_session(proto.SerializeToString())
    return lambda: session.run(None, {"x": square}), 512**3 / 1e6


def against_baselines(model: Model) -> None:
    hear = yamnet.hearing(baselines.yamnet_graph())
    plain, paper = baselines.plain_design(), load_model("esc10")
    half_second = AUDIO[: yamnet.PATCH_HOP_SAMPLES + yamnet.FRONT_END.overlap_samples]
    ours = {
        "a long file": listening(model, 1, CPU_BATCH_STRIDES, files=True),
        "one live source": listening(model, 1, 1),
        "64 live sources, each": listening(model, 64, 1),
        "one live source, in steps of 0.3 s": listening(model, 1, USUAL_STRIDES),
        "64 live sources, in steps of 0.3 s, each": listening(model, 64, USUAL_STRIDES),
    }
    others = {
        "yamnet": (lambda: hear(half_second), 0.5),
        "plain": (lambda: plain(AUDIO), 1),
        "paper": (listening(paper, 1, 1)[0], 1),
        "peak": peak_rate(),
    }
    ms = costs(ours | others)
    needed = multiply_adds(model) / model.description.stride_seconds / 1e6
    row("multiply-adds a second of audio", f"{needed:.1f} M, or {needed * ms['peak']:.2f} ms")
    row("YAMNet's shape, a second of audio", f"{ms['yamnet']:.2f} ms")
    for name in ours:
        ratios = f"{ms[name] / ms['yamnet']:.2f} of YAMNet, {ms[name] / ms['peak'] / needed:.1f}"
        row(f"{name}, a second of audio", f"{ms[name]:.2f} ms: {ratios} times the arithmetic")
    row("the plain design, a decision of the paper's network", f"{ms['plain']:.2f} ms")
    arithmetic = ms["paper"] / ms["peak"] / (multiply_adds(paper) / 1e6)
    ratios = f"{ms['plain'] / ms['paper']:.0f} times cheaper, {arithmetic:.0f} times the arithmetic"
    row("ours, the same", f"{ms['paper']:.3f} ms: {ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    model = load_model(parser.parse_args().model)
    machine()
    against_baselines(model)


if __name__ == "__main__":
    raise SystemExit(run_command("cost", main))

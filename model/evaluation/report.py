"""The report of an evaluation."""

from collections.abc import Iterator

from ..common.pages import image, table, tag
from ..training.checkpoint import Checkpoint
from . import plots
from .confusion import confusion_figure
from .results import Result
from .sweeps import PARAMETERS


def _row(result: Result) -> dict[str, object]:
    """Accuracy, and the columns of Table 11."""
    network = result.experiment.preset.network
    return {
        "experiment": result.experiment.name,
        "accuracy": f"{result.accuracy():.2%} ± {100 * result.spread:.1f}",
        "vote": result.vote,
        "splits": len(result.trials),
        "m": len(network.layers),
        "n": ", ".join(str(layer.order) for layer in network.layers),
        "k": network.extra_frames,
        "q": network.segment_frames,
        "weights": f"{result.trials[0].weights:,}",
        "epoch (s)": f"{result.epoch_seconds:.1f}",
        "test clip (ms)": f"{1000 * result.clip_seconds:.1f}",
    }


def parts(results: list[Result]) -> Iterator[str]:
    yield table([_row(result) for result in results])
    yield tag("p", "Times are CPU time. Weights count those that a mask hides.")
    for parameter in PARAMETERS:
        if swept := [one for one in results if one.experiment.parameter == parameter]:
            yield image(plots.sweep(parameter, swept), f"sweep of {parameter}")
    yield image(plots.run_times(results), "run times")
    for result in results:
        yield tag("h2", result.experiment.name)
        labels, counts = result.confusion()
        figure = confusion_figure(counts, labels, labels, "Test clips of all splits", "chosen")
        yield image(figure, "confusion matrix")
        yield image(plots.learning_curves(result), "learning curves")
        if not result.experiment.preset.network.local:
            network = Checkpoint.load(result.checkpoint).network
            yield image(plots.first_layer(network, result.mel), "first layer")

"""One HTML file, with its plots inside it."""

import base64
import io
import warnings
from html import escape
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ..checkpoint import Checkpoint
from ..files import atomic_write
from ..text import printable
from . import plots
from .results import Result
from .sweeps import PARAMETERS

HEAD = """<!doctype html><meta charset="utf-8"><title>mclnn-eval</title>
<style>body{font-family:sans-serif;max-width:64em;margin:auto}img{max-width:100%}
td,th{padding:.2em .7em;text-align:right}:is(td,th):first-child{text-align:left}</style>"""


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


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(printable(str(text)))}</{name}>"


def _image(figure: Figure, what: str) -> str:
    figure.savefig(png := io.BytesIO(), format="png")
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{what}" src="data:image/png;base64,{data}">'


def write_report(results: list[Result], path: Path) -> None:
    rows = [_row(result) for result in results]
    page = [HEAD, "<h1>Results</h1><table><tr>", *(_tag("th", column) for column in rows[0])]
    page += ["<tr>" + "".join(_tag("td", cell) for cell in row.values()) for row in rows]
    page.append("</table><p>Times are CPU time. Weights count those that a mask hides.</p>")
    # Labels are not formulas, and a glyph that the font lacks is no fault.
    with (
        matplotlib.rc_context({"text.parse_math": False}),
        warnings.catch_warnings(action="ignore"),
    ):
        for parameter in PARAMETERS:
            if swept := [one for one in results if one.experiment.parameter == parameter]:
                page.append(_image(plots.sweep(parameter, swept), f"sweep of {parameter}"))
        page.append(_image(plots.run_times(results), "run times"))
        for result in results:
            page.append(_tag("h2", result.experiment.name))
            page.append(_image(plots.confusion(result), "confusion matrix"))
            page.append(_image(plots.learning_curves(result), "learning curves"))
            if not result.experiment.preset.network.local:
                network = Checkpoint.load(result.checkpoint).network
                page.append(_image(plots.first_layer(network, result.mel), "first layer"))
    with atomic_write(path) as file:
        file.write("\n".join(page).encode())

"""The report of a search: the paper's Tables 1 to 3 and Figs. 1 to 4."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from ..common.pages import image, table, tag
from ..common.text import printable
from .analysis import mutual_information
from .feature import text_of
from .ledger import Trail
from .operators import OPERATORS
from .problem import SearchClips
from .spins import Patterns


def parts(trails: dict[str, Trail], search_clips: SearchClips) -> Iterator[str]:
    yield table([_row(name, trail) for name, trail in trails.items()])
    yield tag("p", "Fitness flatters: the search chose by it. Judge a model on other clips.")
    population = next(iter(trails.values())).population
    bits = mutual_information(population)
    yield tag("p", f"Syntactic and fitness distance share {bits:.3f} bits among random features.")
    yield image(_fitness(trails), "best fitness against evaluations, and fitness distributions")
    patterns = Patterns(population)
    yield image(_patterns(patterns, search_clips), "spin patterns")
    yield image(_magnetisations(patterns), "magnetisations")


def _row(name: str, trail: Trail) -> dict[str, object]:
    return {
        "method": name,
        "fitness": f"{trail.scores[trail.choice].fitness:.3f}",
        "found after": list(trail.scores).index(trail.choice) + 1,
        "evaluations": len(trail.scores),
        "features": " · ".join(map(text_of, trail.choice)),
    }


def _fitness(trails: dict[str, Trail]) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    best, spread = figure.subplots(1, 2)
    for name, trail in trails.items():
        fitness = np.array([score.fitness for score in trail.scores.values()])
        best.step(
            np.arange(len(fitness)) + 1, np.maximum.accumulate(fitness), label=name, where="post"
        )
        spread.hist(fitness[len(trail.population) :], 40, range=(0, 1), histtype="step")
    best.set(title="Best so far", xlabel="evaluations", ylabel="fitness")
    best.legend()
    spread.set(title="After the random start", xlabel="fitness", ylabel="evaluations")
    return figure


def _patterns(patterns: Patterns, search_clips: SearchClips) -> Figure:
    figure = Figure((10, 9), layout="constrained")
    axes, order = figure.subplots(), patterns.magnetisations.argsort()[::-1]
    order = order[patterns.drawn[order]]
    shown = axes.imshow(
        patterns.patterns[order], cmap="RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="none"
    )
    targets = search_clips.searched.targets
    middles = [np.flatnonzero(targets == one).mean() for one in range(len(search_clips.labels))]
    names = [printable(label)[:24] for label in search_clips.labels]
    axes.set_xticks(middles, names, rotation=90, fontsize=8)
    axes.set_yticks(range(len(order)), np.array(list(OPERATORS))[order], fontsize=8)
    axes.set(title="Spin patterns: each operator on each clip")
    figure.colorbar(shown, label="-1: always wrong, +1: always right", shrink=0.5)
    return figure


def _magnetisations(patterns: Patterns) -> Figure:
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    axes.hist(patterns.magnetisations[patterns.drawn], 40, range=(-1, 1))
    axes.set(title="Magnetisations", xlabel="M(o)", ylabel="operators")
    return figure

"""The ways to search. Each is seeded, so that running it again retraces it."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from random import Random

import numpy as np

from .feature import Feature
from .fitness import Candidate
from .ledger import Trail
from .operators import OPERATORS
from .space import crossed, feature_with, neighbours, random_feature
from .spins import Patterns

GENERATION, TOURNAMENT, CROSSOVER = 100, 3, 0.5
COVERING_SHARE = 0.25  # of the first population

_neighbours = lru_cache(maxsize=128)(neighbours)


@dataclass(frozen=True)
class Annealing:
    """How annealing proposes and accepts its steps."""

    temperature: float
    cooling: float  # its factor at each step
    proposals: int  # evaluated side by side; the best of them meets the Metropolis rule
    doubt: float  # noise on the selector's scores, in their own standard deviations
    from_best: bool  # whether it starts from the best random features, or from any


SCHEDULES = {
    "steady": Annealing(0.005, 1.0, 8, 1.0, from_best=True),
    "paper": Annealing(10.0, 0.95, 1, 0.0, from_best=False),
}


def _set(*features: Feature) -> Candidate:
    return tuple(sorted(features))


def _ranked(trail: Trail) -> list[Feature]:
    """The single features so far, the fittest first."""
    return [one[0] for one in sorted(trail.scores, key=trail.rank, reverse=True) if len(one) == 1]


def _grown(trail: Trail, ranked: list[Feature]) -> Candidate:
    """The best feature, joined again and again by the good one that helps it most."""
    chosen = _set(ranked[0])
    while missing := trail.size - len(chosen):
        larger = [_set(*chosen, one) for one in ranked if one not in chosen]
        tried = trail.evaluate(larger[: min(GENERATION, trail.left // missing)])
        chosen = max(tried, key=trail.rank)
    return chosen


def populate(trail: Trail, random: Random) -> None:
    """The random features that every method begins with.

    The last of them each hold the operator that is then the rarest. Left to chance, some
    operators would be in so few features that their spin patterns would mean nothing.
    """
    features: dict[Candidate, None] = {}
    uses: Counter[str] = Counter()
    while len(features) < trail.population_size:
        if len(features) < (1 - COVERING_SHARE) * trail.population_size:
            feature = random_feature(random)
        else:
            feature = feature_with(min(OPERATORS, key=uses.__getitem__), random)
        if (feature,) not in features:
            features[(feature,)] = None
            uses.update({step.name for step in feature})
    trail.evaluate(list(features))


def anneal(trail: Trail, random: Random, schedule: Annealing, *, guided: bool) -> None:
    """Section 5. It never goes back to a set that it has evaluated."""
    patterns = Patterns(trail.population)
    ranked = _ranked(trail)
    any_set = _set(*random.sample(ranked, trail.size))
    current = _grown(trail, ranked) if schedule.from_best else any_set
    trail.evaluate([current])
    for step in itertools.count():
        if not trail.left:
            return
        place = random.randrange(trail.size)
        rest = current[:place] + current[place + 1 :]
        nearby = [one for one in _neighbours(current[place]) if one not in rest]
        random.shuffle(nearby)  # which also settles the selector's ties
        if guided:
            merits = np.array(list(map(patterns.selector(trail.scores[current]), nearby)))
            merits += schedule.doubt * merits.std() * np.array([random.gauss() for _ in nearby])
            nearby = [nearby[index] for index in np.argsort(-merits, stable=True)]
        sets = (_set(*rest, one) for one in nearby)
        untried = (one for one in sets if one not in trail.scores)
        new = list(itertools.islice(untried, schedule.proposals))
        if not new:  # a local maximum, with every neighbour tried
            trail.evaluate([current := _set(*rest, random.choice(nearby))])
            continue
        proposed = max(trail.evaluate(new), key=trail.rank)
        change = trail.merit(proposed) - trail.merit(current)
        temperature = schedule.temperature * schedule.cooling**step
        if change >= temperature * math.log(1 - random.random()):
            current = proposed


def _evolve(trail: Trail, random: Random, spare: int) -> list[Feature]:
    """The last generation: the fittest of parents and children survive."""
    parents = _ranked(trail)[:GENERATION]

    def parent() -> Feature:
        return parents[min(random.choices(range(len(parents)), k=TOURNAMENT))]

    while trail.left > spare:
        children: dict[Candidate, None] = {}
        while len(children) < min(GENERATION, trail.left - spare):
            child = crossed(parent(), parent(), random) if random.random() < CROSSOVER else parent()
            while (child,) in trail.scores or (child,) in children:
                child = random.choice(_neighbours(child))
            children[(child,)] = None
        trail.evaluate(list(children))
        parents += [one[0] for one in children]
        parents = sorted(parents, key=lambda one: trail.rank((one,)), reverse=True)[:GENERATION]
    return parents


def genetic(trail: Trail, random: Random) -> None:
    """Section 6. The set comes from the last generation."""
    spare = min(GENERATION, trail.left // trail.size) * (trail.size - 1)
    _grown(trail, _evolve(trail, random, spare))


def infogain(trail: Trail, random: Random) -> None:
    """Of all that genetic programming explored, the features with the most information gain."""
    _evolve(trail, random, spare=1)
    best = sorted(_ranked(trail), key=lambda one: trail.scores[(one,)].gain, reverse=True)
    trail.evaluate([chosen := _set(*best[: trail.size])])
    trail.choice = chosen


def at_random(trail: Trail, random: Random) -> None:
    while trail.left:
        sets = [[random_feature(random) for _ in range(trail.size)] for _ in range(GENERATION)]
        trail.evaluate([_set(*features) for features in sets])


def methods(schedule: Annealing) -> dict[str, Callable[[Trail, Random], None]]:
    return {
        "spin": partial(anneal, schedule=schedule, guided=True),
        "anneal": partial(anneal, schedule=schedule, guided=False),
        "genetic": genetic,
        "infogain": infogain,
        "random": at_random,
    }

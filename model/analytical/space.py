"""Moves in the space of features. Each gives well-typed features only."""

from functools import cache
from random import Random

from .feature import MAX_OPERATORS, Feature, Step, after, type_of, well_typed
from .operators import ALL, FINAL, INPUT, OPERATORS, Type


@cache
def _next_names(given: Type, steps: int, end: Type) -> list[str]:
    """The operators from which `end` can be reached in exactly `steps`."""
    return [
        name
        for name in OPERATORS
        if (result := after(given, name))
        and (_next_names(result, steps - 1, end) if steps > 1 else result == end)
    ]


def _leads_to(given: Type, steps: int, end: Type) -> bool:
    return bool(_next_names(given, steps, end)) if steps else given == end


def _random_steps(random: Random, given: Type, count: int, end: Type) -> Feature:
    """`count` operators that lead from `given` to `end`."""
    feature: Feature = ()
    for steps in range(count, 0, -1):
        reached = type_of(feature, given) or given
        names = _next_names(reached, steps, end)
        results = [after(reached, name) for name in names]
        # Split and Fft alone lead to their types, and would hardly be drawn among all the others.
        [name] = random.choices(names, [results.count(result) ** -0.7 for result in results])
        feature = (*feature, Step(name, random.choice(OPERATORS[name].choices)))
    return feature


def random_feature(random: Random) -> Feature:
    """Each length from 2 up is as likely as another, and so is each type of result."""
    end = Type(random.choice(FINAL), framed=False)
    return _random_steps(random, INPUT, random.randint(2, MAX_OPERATORS), end)


@cache
def _places(name: str) -> list[tuple[int, Type, Type, int, Type]]:
    """Where an operator can stand in a feature.

    Each place is the number of steps before it, the types that it then takes and gives, the
    number of steps after it, and the feature's type.
    """
    return [
        (inner, given, result, outer, end)
        for given in (Type(kind, framed) for kind in ALL for framed in (False, True))
        if (result := after(given, name))
        for end in (Type(kind, framed=False) for kind in FINAL)
        for inner in range(MAX_OPERATORS)
        for outer in range(MAX_OPERATORS - inner)
        if _leads_to(INPUT, inner, given) and _leads_to(result, outer, end)
    ]


def feature_with(name: str, random: Random) -> Feature:
    """A random feature that holds this operator."""
    inner, given, result, outer, end = random.choice(_places(name))
    return (
        *_random_steps(random, INPUT, inner, given),
        Step(name, random.choice(OPERATORS[name].choices)),
        *_random_steps(random, result, outer, end),
    )


def neighbours(feature: Feature) -> list[Feature]:
    """All at a Levenshtein distance of 1. Other arguments make another operator."""
    found = [feature[:place] + feature[place + 1 :] for place in range(len(feature))]
    found = list(filter(well_typed, found))
    for place in range(len(feature) + 1):
        head = feature[:place]
        given = type_of(head)
        for tail in (feature[place:], feature[place + 1 :]):
            if len(head) + len(tail) >= MAX_OPERATORS:
                continue
            for name, operator in OPERATORS.items():
                if (result := after(given, name)) and (end := type_of(tail, result)) and end.final:
                    found += [(*head, Step(name, one), *tail) for one in operator.choices]
    return [one for one in dict.fromkeys(found) if one != feature]


def crossed(first: Feature, second: Feature, random: Random) -> Feature:
    """The inner part of `first` within the outer part of `second`."""
    cuts = [(inner, outer) for inner in range(len(first) + 1) for outer in range(len(second) + 1)]
    random.shuffle(cuts)
    return next(filter(well_typed, (first[:inner] + second[outer:] for inner, outer in cuts)))

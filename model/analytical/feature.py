"""A feature is a chain of operators, innermost first. It prints, parses and runs."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from ..audio.frontend import Floats
from ..common.text import suggestion
from .dsp import RATE, TINY, centre, rms
from .operators import INPUT, OPERATORS, Type

MAX_OPERATORS = 10
MAX_WIDTH = 64
WINDOW_SAMPLES = RATE


class Step(NamedTuple):
    """One operator in a feature, with its arguments."""

    name: str
    arguments: tuple[int, ...] = ()


Feature = tuple[Step, ...]


@cache
def after(given: Type | None, name: str) -> Type | None:
    return given and OPERATORS[name].result(given)


def type_of(steps: Feature, given: Type | None = INPUT) -> Type | None:
    """None where an operator cannot take what it is given."""
    for step in steps:
        given = after(given, step.name)
    return given


def well_typed(steps: Feature) -> bool:
    result = type_of(steps)
    return bool(result and result.final and len(steps) <= MAX_OPERATORS)


def text_of(feature: Feature) -> str:
    text = "x"
    for name, arguments in feature:
        text = f"{name}({', '.join([text, *map(str, arguments)])})"
    return text


def parse_feature(text: str) -> Feature:
    """Raises ValueError, with the cause."""
    opening, *closings = "".join(text.split()).split(")", MAX_OPERATORS + 1)
    *names, innermost = opening.split("(", MAX_OPERATORS + 1)
    if len(names) > MAX_OPERATORS:
        raise ValueError(f"a feature has at most {MAX_OPERATORS} operators")
    *lists, rest = [innermost[1:], *closings]
    numbers = all(re.fullmatch(r"(,[0-9]{1,6})*", one) for one in lists)
    if innermost[:1] != "x" or len(lists) != len(names) or rest or not numbers:
        raise ValueError("a feature must look like Variance(Mfcc(Split(x, 100, 0)))")
    feature: Feature = ()
    for name, listed in zip(reversed(names), lists, strict=True):
        step = _step(name, tuple(map(int, listed.split(",")[1:])))
        if not type_of((*feature, step)):
            raise ValueError(f"{step.name} cannot take a {type_of(feature)}")
        feature = (*feature, step)
    if not well_typed(feature):
        raise ValueError(f"a feature cannot end as a {type_of(feature)}")
    return feature


def _step(typed: str, arguments: tuple[int, ...]) -> Step:
    name = {name.casefold(): name for name in OPERATORS}.get(typed.casefold())
    if not name:
        raise ValueError(f"there is no operator '{typed}'; {suggestion(typed, OPERATORS)}")
    if arguments not in OPERATORS[name].choices:
        forms = (text_of((Step(name, choice),)) for choice in OPERATORS[name].choices)
        raise ValueError(f"{name} is one of {', '.join(forms)}")
    return Step(name, arguments)


def levelled(windows: Floats) -> Floats:
    """x: each window less its mean, at a power of 1, so that gain changes no feature."""
    centred = centre(windows)
    return centred / (rms(centred) + TINY)


def run_step(step: Step, values: Floats, before: Feature) -> Floats:
    given = type_of(before)
    assert given
    with np.errstate(all="ignore"):  # callers look for values that are not finite
        result = OPERATORS[step.name].apply(values, given, step.arguments)
        return result.astype(np.float32, copy=False)


def values_of(features: list[Feature], windows: Floats) -> Floats:
    """[windows, the features' values side by side], from levelled windows."""
    known = {Feature(): windows}
    for feature in features:
        for length, step in enumerate(feature):
            if (prefix := feature[: length + 1]) not in known:
                known[prefix] = run_step(step, known[prefix[:-1]], prefix[:-1])
    return np.hstack([known[feature] for feature in features])

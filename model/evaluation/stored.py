"""Writes results.json, and reads one of any version."""

import json
from pathlib import Path

from ..common.errors import MclnnError, UsageError
from ..common.files import RESULTS, atomic_write
from ..common.schema import parse
from .results import RESULTS_VERSION, Results, Scorecard
from .scorer import score_trials


def write_results(cards: list[Scorecard], path: Path) -> None:
    with atomic_write(path, RESULTS) as file:
        file.write(json.dumps(Results(models=cards).model_dump(), indent=1).encode())


def read_results(path: Path) -> list[Scorecard]:
    try:
        content = json.loads(path.read_bytes())
        if content["version"] > RESULTS_VERSION:
            raise MclnnError(f"{path} was written by a newer mclnn; upgrade to read it")
        if "experiments" not in content:
            return parse(Results, content, path).models
        # Version 1 gave a cross-validation a layout of its own. Its figures follow from its clips.
        origin = "parameter", "value", "vote", "checkpoint", "preset"
        return [
            score_trials(one["name"], one["splits"], **{key: one[key] for key in origin})
            for one in content["experiments"]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is not a results.json from mclnn-eval") from error

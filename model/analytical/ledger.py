"""Every evaluation, kept on the disk. A search resumes by retracing its steps through them."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple
from itertools import islice
from pathlib import Path

from joblib import Parallel, delayed

from ..common.errors import MclnnError
from ..common.files import atomic_write
from .feature import Feature, parse_feature, text_of
from .fitness import Candidate, Score, score

VERSION = 1
SAVE_SECONDS = 20
POPULATION = 1_000
OPERATOR_PRICE = 0.002  # in fitness; without it, features fill up with operators that do nothing


class Ledger:
    """The scores of one problem. It has workers compute those that it lacks."""

    def __init__(self, problem: Path, parallel: Parallel) -> None:
        self._problem, self._parallel, self._saved = problem, parallel, time.monotonic()
        self._path = problem.with_suffix(".json")
        self._scores = self._read() if self._path.exists() else {}

    def __len__(self) -> int:
        return len(self._scores)

    def _read(self) -> dict[Candidate, Score]:
        try:
            content = json.loads(self._path.read_bytes())
            if content["version"] > VERSION:
                raise MclnnError(f"{self._path} was written by a newer mclnn; upgrade to read it")
            return {
                tuple(map(parse_feature, texts)): Score(*numbers)
                for texts, *numbers in content["evaluations"]
            }
        except (ValueError, KeyError, TypeError) as error:
            raise MclnnError(f"{self._path} is damaged; delete it to search afresh") from error

    def save(self) -> None:
        rows = [[list(map(text_of, one)), *astuple(known)] for one, known in self._scores.items()]
        with atomic_write(self._path) as file:
            file.write(json.dumps({"version": VERSION, "evaluations": rows}).encode())
        self._saved = time.monotonic()

    def scores(self, candidates: list[Candidate]) -> Iterator[Score]:
        """Of candidates that differ from each other."""
        jobs = [delayed(score)(self._problem, one) for one in candidates if one not in self._scores]
        results = self._parallel(jobs) if jobs else iter(())
        for candidate in candidates:
            if candidate not in self._scores:
                self._scores[candidate] = next(results)
            if time.monotonic() - self._saved > SAVE_SECONDS:
                self.save()
            yield self._scores[candidate]
        next(results, None)  # joblib takes new jobs only once it has run out


class Trail:
    """One method's evaluations, in order. Each counts once, whoever computed it first."""

    def __init__(
        self, ledger: Ledger, budget: int, size: int, on_score: Callable[["Trail", Candidate], None]
    ) -> None:
        self._ledger, self._on_score = ledger, on_score
        self.budget, self.size = budget, size
        self.population_size = min(POPULATION, budget // 2)
        self.scores: dict[Candidate, Score] = {}
        self.choice: Candidate = ()  # the best so far

    @property
    def left(self) -> int:
        return self.budget - len(self.scores)

    @property
    def population(self) -> dict[Feature, Score]:
        """The random features that it began with."""
        return {one[0]: known for one, known in islice(self.scores.items(), self.population_size)}

    def merit(self, candidate: Candidate) -> float:
        return self.scores[candidate].fitness - OPERATOR_PRICE * sum(map(len, candidate))

    def rank(self, candidate: Candidate) -> tuple[int, float]:
        """A whole set beats a part of one."""
        return len(candidate) * (self.scores[candidate].fitness > 0), self.merit(candidate)

    def evaluate(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that now have a score, which is all of them until the budget is spent."""
        new = [one for one in dict.fromkeys(candidates) if one not in self.scores][: self.left]
        for candidate, result in zip(new, self._ledger.scores(new), strict=True):
            self.scores[candidate] = result
            if not self.choice or self.rank(candidate) > self.rank(self.choice):
                self.choice = candidate
            self._on_score(self, candidate)
        return [one for one in candidates if one in self.scores]

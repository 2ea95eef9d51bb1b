"""A feature set's fitness and spin configuration (sections 2.1 and 4). Workers run this."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sklearn
from cachetools import LRUCache
from scipy import special, stats
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from ..audio.frontend import Floats
from .feature import MAX_WIDTH, Feature, run_step
from .operators import WORK_A_VALUE
from .problem import Indices, Problem
from .svm import standard_scale

Candidate = tuple[Feature, ...]  # a set of features; often of one

CACHE_BYTES = 128 << 20  # for each worker; joblib restarts one that has grown by 300 MB
# One feature's work on one window. It is about 5 ms, or 5% of a core at 10 decisions a second,
# but it is counted and not timed, so that the machine's speed changes no search.
MAX_WORK = 5_000_000
PENALTY = 10.0  # the SVM's C
GAIN_BINS = 8


@dataclass(frozen=True)
class Score:
    """How well a set of features tells the labels apart."""

    fitness: float
    right: str  # for each clip, "1" where its spin is +1, else "0"
    gain: float = 0.0  # the information gain of its best value, in bits


class Judge:
    """Scores sets of features on one problem, and computes a shared prefix only once."""

    def __init__(self, problem: Problem, cache_bytes: int = CACHE_BYTES) -> None:
        self._problem, self._splits = problem, problem.splits()
        # Each prefix's values, with the work that they took from the windows on.
        self.cache: LRUCache[Feature, tuple[Floats, int]] = LRUCache(cache_bytes, _bytes)

    def score(self, candidate: Candidate) -> Score:
        targets = self._problem.targets
        columns = [self._values(feature) for feature in candidate]
        usable = [one for one in columns if one is not None]
        if len(usable) < len(columns):
            return Score(0.0, "0" * len(targets))
        values = np.hstack(usable).astype(float)
        mean, scale = standard_scale(values, [one.shape[1] for one in usable])
        chosen = self._cross_validated((values - mean) * scale)
        right = "".join(np.where(chosen == targets, "1", "0"))
        return Score(f_measure(targets, chosen), right, information_gain(values, targets))

    def _values(self, feature: Feature) -> Floats | None:
        """[windows, values], or None where it is too much work, too wide or not finite."""
        windows = self._problem.windows
        known = next((n for n in range(len(feature), 0, -1) if feature[:n] in self.cache), 0)
        values, work = self.cache[feature[:known]] if known else (windows, 0)
        for length in range(known, len(feature)):
            work += values[0].size * WORK_A_VALUE.get(feature[length].name, 1)
            if work > MAX_WORK:
                return None
            values = run_step(feature[length], values, feature[:length])
            if _bytes((values, work)) <= self.cache.maxsize:
                self.cache[feature[: length + 1]] = values, work
        return values if values.shape[1] <= MAX_WIDTH and np.isfinite(values).all() else None

    def _cross_validated(self, values: np.ndarray) -> Indices:
        targets = self._problem.targets
        chosen = np.empty_like(targets)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            kernel = rbf_kernel(values, gamma=1)
            for train, test in self._splits:
                rows = kernel.take(train, axis=1)
                svm = SVC(C=PENALTY, kernel="precomputed").fit(rows[train], targets[train])
                chosen[test] = svm.predict(rows[test])
        return chosen


def _bytes(entry: tuple[Floats, int]) -> int:
    return entry[0].nbytes + 1_000  # and its key


def f_measure(targets: Indices, chosen: Indices) -> float:
    """The mean over labels."""
    hits, size = targets[targets == chosen], targets.max() + 1
    both = np.bincount(np.concatenate([targets, chosen]), minlength=size)
    return float(np.mean(2 * np.bincount(hits, minlength=size) / both))


def information_gain(values: np.ndarray, targets: Indices) -> float:
    """The most that one column, cut into equally full bins, tells about the label."""
    bins = (stats.rankdata(values, "min", axis=0).astype(int) - 1) * GAIN_BINS // len(values)
    joint = np.zeros((values.shape[1], GAIN_BINS, targets.max() + 1))
    np.add.at(joint, (np.arange(values.shape[1]), bins, targets[:, None]), 1 / len(values))
    apart = joint.sum(1, keepdims=True) * joint.sum(2, keepdims=True)
    return float(special.rel_entr(joint, apart).sum((1, 2)).max() / np.log(2))


_worker = threading.local()


def score(problem: Path, candidate: Candidate) -> Score:
    """A worker keeps its judge, and so its cache, from one job to the next."""
    if getattr(_worker, "problem", None) != problem:
        _worker.judge, _worker.problem = Judge(Problem.load(problem)), problem
    return _worker.judge.score(candidate)

from collections import Counter
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from tests.rigs import needs, sounds

for module in ("sklearn", "cachetools", "rapidfuzz"):
    needs.module(module)

from joblib import Parallel
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from mclnn.model.analytical import fitness
from mclnn.model.analytical.analysis import mutual_information
from mclnn.model.analytical.feature import levelled, parse_feature, values_of, well_typed
from mclnn.model.analytical.fitness import Judge, Score, information_gain
from mclnn.model.analytical.ledger import Ledger, Trail
from mclnn.model.analytical.methods import SCHEDULES, Annealing, anneal, methods, populate
from mclnn.model.analytical.operators import OPERATORS
from mclnn.model.analytical.problem import Problem
from mclnn.model.analytical.space import neighbours
from mclnn.model.analytical.spins import Patterns

TARGETS = np.arange(18) // 6
TONES = np.sin(np.outer(0.2 + 0.03 * TARGETS, np.arange(sounds.RATE))).astype(np.float32)
PROBLEM = Problem(levelled(TONES + sounds.hiss(18, 4).reshape(18, -1)), TARGETS, np.arange(18) % 3)
MFCC = parse_feature("Mean(Mfcc(Split(x, 512, 0)))")


def started(budget, size):
    ledger = Ledger(PROBLEM.store(Path()), Parallel(1, return_as="generator"))
    populate(trail := Trail(ledger, budget, size, lambda *_: None), Random(0))
    return trail


def test_fitness_is_an_svms_mean_f_measure_under_cross_validation():
    z = values_of([MFCC], PROBLEM.windows).astype(float)
    z = (z - z.mean(0)) / z.std(0)
    svm = SVC(C=fitness.PENALTY, gamma="auto")
    chosen = cross_val_predict(svm, z, TARGETS, cv=PredefinedSplit(PROBLEM.folds))
    score = Judge(PROBLEM).score((MFCC,))
    assert 0 < score.fitness < 1
    assert score.fitness == pytest.approx(f1_score(TARGETS, chosen, average="macro"))
    assert [spin == "1" for spin in score.right] == list(chosen == TARGETS)


def test_a_feature_that_is_too_wide_not_finite_or_too_much_work_scores_zero():
    for text in ("Envelope(x, 100)", f"Mean({'Square(' * 9}x{')' * 10}"):
        assert Judge(PROBLEM).score((MFCC, parse_feature(text))) == Score(0, "0" * 18)
    judge = Judge(PROBLEM)
    for count, usable in ((5, True), (6, False)):  # the second begins with the first's cached part
        text = f"Rms({'Autocorrelation(' * count}Split(x, 512, 50){')' * count})"
        assert (judge.score((parse_feature(f"Mean({text})"),)).fitness > 0) == usable


def test_the_first_population_holds_every_operator_often():
    drawn = []
    populate(SimpleNamespace(population_size=1_000, evaluate=drawn.extend), Random(0))
    assert len(set(drawn)) == 1_000
    assert all(well_typed(feature) for (feature,) in drawn)
    uses = Counter(name for (feature,) in drawn for name in {step.name for step in feature})
    assert min(uses[name] for name in OPERATORS) >= 25


def test_the_cache_keeps_to_its_limit_and_changes_no_score():
    cached = Judge(PROBLEM, limit := 3 << 20)
    for feature in neighbours(MFCC)[::12]:
        assert cached.score((feature,)) == Judge(PROBLEM, 0).score((feature,))
        assert 0 < sum(values.nbytes for values, _ in cached.cache.values()) <= limit


def test_spin_patterns_and_the_selector_follow_the_equations():
    texts = {"Mean(Abs(x))": "1100", "Max(Abs(Abs(x)))": "1010", "Max(x)": "0010"}
    patterns = Patterns({parse_feature(text): Score(0, right) for text, right in texts.items()})
    by_name = dict(zip(OPERATORS, patterns.patterns.tolist(), strict=True))
    assert by_name["Abs"] == [1, 0, 0, -1]
    assert by_name["Max"] == [0, -1, 1, -1]
    assert by_name["Fft"] == [0, 0, 0, 0]
    assert patterns.magnetisations[list(OPERATORS).index("Max")] == -1 / 4
    selector = patterns.selector(Score(0, "0101"))
    assert selector(parse_feature("Max(Abs(Square(x)))")) == pytest.approx((1 / 4 + 1 / 4 + 0) / 3)


def test_information_is_counted_in_bits():
    labels = np.arange(16) // 8
    assert information_gain(np.c_[np.zeros(16), np.arange(16)], labels) == pytest.approx(1)
    assert information_gain(np.c_[np.arange(16) % 8], labels) == pytest.approx(0)
    texts = {"Mean(x)": 0, "Max(x)": 0, "Min(Abs(Sqrt(Abs(x))))": 1, "Rms(Abs(Sqrt(Abs(x))))": 1}
    population = {parse_feature(text): Score(value, "") for text, value in texts.items()}
    assert mutual_information(population) == pytest.approx(np.log2(3) - 2 / 3)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("name", methods(SCHEDULES["steady"]))
def test_a_method_spends_its_budget_and_chooses_a_whole_set(name, size):
    methods(SCHEDULES["steady"])[name](trail := started(40, size), Random(0))
    assert 39 <= len(trail.scores) <= 40
    assert len(trail.choice) == size


def test_annealing_takes_the_selectors_best_neighbour_and_when_cold_only_climbs():
    trail = started(50, 1)
    selector, current = Patterns(trail.population).selector, trail.choice
    seen = set(trail.population)
    anneal(trail, Random(0), Annealing(0, 1, 1, 0, from_best=True), guided=True)
    for candidate in list(trail.scores)[25:]:
        merit = selector(trail.scores[current])
        assert merit(candidate[0]) == max(map(merit, set(neighbours(current[0])) - seen))
        seen.add(candidate[0])
        current = max(candidate, current, key=trail.merit)


def test_the_papers_schedule_begins_as_a_random_walk():
    anneal(trail := started(30, 1), Random(0), SCHEDULES["paper"], guided=True)
    walk = [candidate[0] for candidate in trail.scores][15:]
    assert np.mean(np.array(list(map(Levenshtein.distance, walk, walk[1:]))) == 1) > 0.9
    assert any(np.diff([trail.scores[(one,)].fitness for one in walk]) < 0)

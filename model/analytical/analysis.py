"""Section 3: how much the distance between two features' syntax says about their fitness."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sklearn.metrics import mutual_info_score

from .feature import Feature
from .fitness import Score

FITNESS_BIN = 0.05


def mutual_information(population: dict[Feature, Score]) -> float:
    """I(d_Fit, d_Syn) of Table 1, in bits, over all pairs."""
    features, fitness = list(population), np.array([one.fitness for one in population.values()])
    first, second = np.triu_indices(len(features), 1)
    syntactic = cdist(features, features, scorer=Levenshtein.distance)[first, second]
    bins = (np.abs(fitness[first] - fitness[second]) / FITNESS_BIN).astype(int)
    return float(mutual_info_score(syntactic, bins) / np.log(2)) if len(bins) else 0.0

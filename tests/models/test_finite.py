import math

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from errscope.distributions import noisy_step
from errscope.errors import InputError
from errscope.models.finite import FiniteClassifier

CUTS = np.linspace(0, 1, 41)
STEPS = [lambda X, cut=cut: X[:, 0] >= cut for cut in CUTS]
TRUE_ERRORS = 0.2 + 0.6 * np.abs(CUTS - 0.5)


def test_each_guarantee_holds_at_its_rate():
    repeats, misses = 200, np.zeros(4)
    for seed in range(repeats):
        fitted = FiniteClassifier(STEPS, 0.9).fit(*noisy_step().sample(150, seed))
        training = np.array(list(fitted.errors_.values())) / 150
        assert training[fitted.best_] == training.min()
        misses += [
            TRUE_ERRORS[fitted.best_] > fitted.error_bound_,
            (TRUE_ERRORS - training).max() > fitted.gap_,
            TRUE_ERRORS[fitted.best_] > 0.2 + fitted.excess_,
            fitted.class_limit_ > 0.2,
        ]
    assert fitted.gap_ == pytest.approx(math.sqrt(math.log(41 / 0.1) / 300))
    assert fitted.excess_ == pytest.approx(2 * math.sqrt(math.log(82 / 0.1) / 300))
    assert misses.max() <= stats.binom.ppf(0.999, repeats, 0.1)


def test_fitted_members_survive_cross_validation():
    stump = DecisionTreeClassifier(max_depth=1).fit(*noisy_step(0).sample(500, 1))
    listed = FiniteClassifier({"never": STEPS[-1], "stump": stump})
    X, y = noisy_step(0).sample(200, 2)
    assert listed.fit(X, y).best_ == "stump"
    assert cross_val_score(listed, X, y).mean() > 0.98


@pytest.mark.parametrize("members", [[], [3], [lambda X: 1]])
def test_a_bad_class_is_refused(members):
    with pytest.raises(InputError):
        FiniteClassifier(members).fit(np.zeros((2, 1)), [0, 1])

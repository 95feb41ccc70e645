import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

from errscope import distributions as known
from errscope.losses import Loss
from errscope.models.ensemble.learners import Screened
from errscope.models.ensemble.panel import PanelFamily, PanelModel
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Fold, Problem, Rung
from errscope.tables.encoder import prepare


def _problem(X, y):
    data = prepare(X, y)[1]
    return Problem(data, Loss.zero_one(len(data.classes)))


def _normal(columns, score):
    return known.FromPosterior([stats.norm()] * columns, lambda x: expit(score(x)))


CORNERS = [[2, 2], [-2, -2], [2, -2], [-2, 2], [0, 5]]
SUITED = [
    (
        "smooth terms and pairs",
        _normal(10, lambda x: 2 * x[:, 0] * x[:, 1] + 2 * np.sin(2 * x[:, 2])),
    ),
    (
        "Gaussian mixtures",
        known.GaussianMixture(CORNERS, 1.5, labels=[0, 0, 1, 1, 2]).with_idle_columns(8),
    ),
    ("refined trees", known.checkerboard(4, idle=6)),
    ("refined trees", known.xor(idle=200)),
    ("grid of cells", known.checkerboard(6, idle=4)),
    ("grid of cells", known.parity(3, idle=12)),
    ("Gaussian clusters", known.GaussianMixture(CORNERS, labels=[0, 0, 1, 1, 2])),
    ("neural network", known.diagonal(idle=6, columns=3)),
]


@pytest.mark.parametrize(("name", "distribution"), SUITED)
def test_each_learner_nears_the_bayes_error_where_it_suits(name, distribution):
    problem = _problem(*distribution.sample(2000))
    model = PanelFamily().fit(problem, Rung(name, {}), np.arange(2000))
    error = distribution.true_error(
        lambda X: model.probabilities(X, np.arange(len(X))).argmax(axis=1), points=10_000
    )
    assert error.value < distribution.bayes_error(points=10_000).value + 0.02


def test_a_category_with_hundreds_of_levels_is_not_taken_for_noise():
    codes = np.random.default_rng(0).integers(500, size=4000)
    problem = _problem(pl.DataFrame({"shop": [f"s{code}" for code in codes]}), codes % 2)
    fold = Fold(np.arange(3000), np.arange(3000, 4000))
    scores = PanelFamily().score(problem, fold, [Rung("shares by level", {})])
    assert np.mean(scores.predictions[0] != codes[3000:] % 2) < 0.01


def _awkward(kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 3)), np.arange(60) % 2
    if kind == "constant":
        X[:] = 1
    elif kind == "all missing":
        X[:] = np.nan
    elif kind == "half missing":
        X[random.random(X.shape) < 0.5] = np.nan
    elif kind == "extreme":
        X[:, 0], X[:, 1], X[:2, 2] = np.sign(X[:, 0]) * 1e308, X[:, 1] * 1e-300, (np.inf, -np.inf)
    elif kind == "separable":
        X[:, 0] = X[:, 1] = y
    elif kind == "class only held out":
        y[-1] = 2
    elif kind == "one class in training":
        y[:50] = 0
    return X, y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "kind",
    [
        "constant",
        "all missing",
        "half missing",
        "extreme",
        "separable",
        "class only held out",
        "one class in training",
    ],
)
def test_awkward_tables_still_get_probabilities(kind):
    problem, family = _problem(*_awkward(kind)), PanelFamily()
    scores = family.score(problem, Fold(np.arange(50), np.arange(50, 60)), family.rungs(problem))
    assert scores.probabilities.min() >= 0
    np.testing.assert_allclose(scores.probabilities.sum(axis=2), 1, atol=1e-4)


def test_held_out_rows_have_no_say_in_a_model():
    X, y = known.xor(idle=3).sample(300)
    train, probe, outputs = np.arange(200), X[:20].copy(), []
    for _ in range(2):
        problem = _problem(X, y)
        screened = Screened(problem, train)
        fitted = [screened.fit(rung.label) for rung in PanelFamily().rungs(problem)]
        outputs.append(
            [PanelModel(problem.loss, *f).probabilities(probe, train[:20]) for f in fitted]
        )
        X[200:], y[200:] = 100 * X[200:], 1 - y[200:]
    np.testing.assert_array_equal(*outputs)


def test_the_pool_calibrates_a_timid_member_and_ignores_a_useless_one():
    random = np.random.default_rng(0)
    odds = random.normal(0, 2, 20_000)
    labels = (random.random(20_000) < expit(odds)).astype(int)
    second = expit(np.stack([odds / 2, random.normal(size=20_000)]))
    opinions = np.stack([1 - second, second], axis=-1)
    pool = Pool.fit(opinions, labels)
    assert pool.weights == pytest.approx((2, 0), abs=0.1)
    assert abs(pool.combine(opinions)[:, 1] - expit(odds)).mean() < 0.01

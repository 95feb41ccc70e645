import time

import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import errscope as es
from errscope.diagnosis.diagnose import diagnose
from errscope.diagnosis.results import Decomposition
from errscope.distributions import diagonal, noisy_step, two_gaussians, xor
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.results import Estimate
from errscope.selection.choice import choose
from errscope.tables.encoder import prepare


def check_whole(found):
    assert sum(part or 0 for part in found.parts.values()) == pytest.approx(found.error, abs=1e-9)
    assert min(found.noise, found.bias, found.generalization) >= 0
    for name, part in found.parts.items():
        ranged = getattr(found.ranges, name)
        assert part is ranged is None or ranged.low <= part <= ranged.high
    assert all(advice.low <= advice.gain <= advice.high for advice in found.advice)
    assert msgspec.json.decode(msgspec.json.encode(found), type=Decomposition) == found
    return found


def follow(advice, estimator, X, y):
    names = {"es": es, "clone": clone, "make_pipeline": make_pipeline}
    return eval(advice.how, names | {"estimator": estimator, "X": X, "y": y})


def with_known_floor(X, y, candidates, floor, goal=None, deadline=np.inf, **options):
    """The diagnosis alone, without the cost of estimating a floor."""
    _, data = prepare(X, y)
    choice = choose(Problem(data, Loss.zero_one(len(data.classes))), candidates, **options)
    choice.evaluator.executor.deadline = deadline
    known = None if floor is None else Estimate(floor, floor - 0.01, floor + 0.01)
    return diagnose(*choice[1:], choice.selection.estimate, known, goal)


def test_a_greedy_tree_on_xor_is_badly_optimized():
    truth, tree = xor(0.1, idle=4), DecisionTreeClassifier(max_depth=2)
    X, y = truth.sample(1500)
    found = check_whole(es.decompose(tree, X, y))
    assert found.verdict == "optimization"
    assert found.bias < 0.02
    assert found.gaps.optimization > 0.25
    assert found.error <= found.gaps.bound
    assert found.advice[0].action == "better_optimizer"
    assert float(truth.true_error(follow(found.advice[0], tree, X, y), points=5000)) < 0.12
    assert not hasattr(tree, "tree_")


def test_a_shallow_tree_on_a_diagonal_is_biased():
    found = check_whole(es.decompose(es.TreeClassifier(1), *diagonal(0.1).sample(1500), goal=0.15))
    assert (found.verdict, found.fit, found.advice[0].action) == (
        "bias",
        "underfits",
        "richer_model",
    )
    assert found.best_in_class.low <= 0.3 <= found.best_in_class.high
    assert 0.25 < found.limit.bound <= 0.3
    assert "no amount of data or tuning" in found.outlook.summary


def test_an_unlimited_tree_on_a_noisy_step_overfits():
    found = check_whole(es.decompose(DecisionTreeClassifier(), *noisy_step().sample(3000, 1)))
    assert list(found.parts.values()) == pytest.approx([0.2, 0, 0, 0.12], abs=0.025)
    assert (found.verdict, found.fit) == ("generalization", "overfits")
    assert found.advice[0].action == "simpler_model"


def test_when_nothing_helps_only_new_columns_are_left():
    X, y = two_gaussians(2, 3).sample(1500)
    found = check_whole(es.decompose(make_pipeline(StandardScaler(), LogisticRegression()), X, y))
    assert found.verdict == "noise"
    assert found.optimization is not None
    assert [advice.action for advice in found.advice if advice.helps] == ["new_features"]


def test_the_outcome_does_not_depend_on_the_threads():
    X, y = diagonal(idle=1).sample(300)
    one, two = (es.decompose("tree", X, y, costs=[[0, 1], [3, 0]], n_jobs=n) for n in (1, 2))
    assert check_whole(one) == two


def test_an_unknown_model_has_no_optimization_part():
    found = check_whole(with_known_floor(*xor().sample(600), GaussianNB(), 0.1))
    assert (found.optimization, found.limit.bound, found.verdict) == (None, None, "bias")
    assert "bias includes it" in found.notes[0]


def test_a_model_without_training_errors_is_a_minimizer():
    found = with_known_floor(*noisy_step().sample(600), KNeighborsClassifier(1), 0.2)
    assert (found.optimization, found.bias) == (0, 0)


def test_a_tree_is_recognized_at_the_end_of_a_pipeline():
    X, y = xor(0.05, idle=3).sample(800)
    frame = pl.DataFrame(X).with_columns(pl.Series("column_0", np.where(X[:, 0] > 0.5, "u", "v")))
    encode = make_column_transformer((OneHotEncoder(), ["column_0"]), remainder="passthrough")
    pipeline = make_pipeline(encode, DecisionTreeClassifier(max_depth=2))
    found = check_whole(with_known_floor(frame, y, pipeline, 0.05))
    assert found.verdict == "optimization"
    assert 0.02 < found.limit.bound <= 0.05
    [advice] = [one for one in found.advice if one.action == "better_optimizer"]
    assert follow(advice, pipeline, frame, y).score(frame, y) > 0.9


def test_steps_that_learn_columns_leave_the_limit_unproved():
    pipeline = make_pipeline(PCA(2), DecisionTreeClassifier(max_depth=1))
    found = with_known_floor(*diagonal(idle=2).sample(400), pipeline, 0.1)
    assert found.optimization is not None
    assert "not fixed" in found.limit.withheld


def test_a_goal_that_guessing_meets_is_called_so():
    X, y = two_gaussians(0.5, 2, prior=0.03).sample(1000)
    found = with_known_floor(X, y, ["majority", "tree"], 0.03, goal=0.1)
    assert found.outlook.prospect == "met_by_guessing"
    assert [one.error for one in found.class_errors] == pytest.approx([0, 1], abs=0.1)


def test_a_goal_below_the_floor_puts_new_columns_first():
    found = with_known_floor(*diagonal(0.2).sample(800), "tree", 0.2, goal=0.1, max_depth=1)
    assert (found.outlook.prospect, found.advice[0].action) == ("unlikely", "new_features")
    assert found.advice[1].how.startswith("--family tree --max-depth ")
    assert found.curve.rows_needed is None


def test_a_ladder_runs_from_underfitting_to_overfitting():
    found = with_known_floor(*diagonal(0.1).sample(3000), "tree", 0.1)
    steps = found.ladders[0].steps
    assert (steps[0].fit, steps[-1].fit) == ("underfits", "overfits")
    assert [step.label for step in steps if step.chosen] == [found.label]


@pytest.mark.parametrize("method", ["validation", "loo", "srm"])
def test_every_way_of_selecting_can_be_diagnosed(method):
    check_whole(with_known_floor(*noisy_step().sample(200), "tree", 0.2, method=method))


@pytest.mark.parametrize("floor", [0.1, None])
def test_what_time_did_not_allow_is_not_measured(floor):
    X, y = xor(idle=2).sample(400)
    found = with_known_floor(X, y, "tree", floor, 0.2, time.monotonic() - 1, max_depth=2)
    assert (found.optimization, found.curve, found.limit.bound) == (None, None, None)
    assert (found.noise is None) == (found.verdict is None) == (floor is None)
    assert "time budget" in found.limit.withheld


def test_tied_models_are_shown_where_they_differ():
    random = np.random.default_rng(0)
    X = random.random((3000, 3))
    y = np.where(X[:, 0] > 0.7, random.random(3000) < 0.5, X[:, 1] > 0.5)
    rivals = ["tree", es.TreeClassifier()]
    [dispute] = with_known_floor(X, y, rivals, 0.15).disagreements
    assert dispute.regions[0].rule.startswith("x0 > 0.")
    assert dispute.regions[0].disagreement > 2 * dispute.share.estimate
    for example in dispute.examples:
        assert example.first != example.second
        assert example.cells["x0"] == X[example.row, 0] > 0.6


@pytest.mark.parametrize(
    ("estimator", "truth", "parts"),
    [
        (es.TreeClassifier(), noisy_step(), [0.2, 0, 0, 0.12]),
        (KNeighborsClassifier(1), noisy_step(), [0.2, 0, 0, 0.12]),
        (DecisionTreeClassifier(max_depth=1), diagonal(0.1), [0.1, 0.2, 0, 0]),
        (es.OptimalLinearClassifier(), xor(0), [0, 1 / 3, 0, 0]),
    ],
)
def test_true_parts_match_their_closed_forms(estimator, truth, parts):
    found = es.decompose(estimator, truth, rows=2000)
    assert sum(found.parts.values()) == pytest.approx(found.error, abs=1e-9)
    assert list(found.parts.values())[:2] == pytest.approx(parts[:2], abs=0.008)
    assert list(found.parts.values())[2:] == pytest.approx(parts[2:], abs=0.02)


@pytest.mark.parametrize("bad", [{"goal": 10}, {"confidence": 95}, {"loss": "hinge"}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(es.InputError, match=next(iter(bad))):
        es.decompose("tree", *xor().sample(50), **bad)

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import errscope as es
from errscope import distributions as known
from errscope.execution.tasks import Executor
from errscope.losses import Loss
from errscope.models.classifier import Classifier
from errscope.models.ensemble.family import EnsembleFamily
from errscope.models.ensemble.model import EnsembleModel
from errscope.models.ensemble.pool import Pool
from errscope.models.family import Problem
from errscope.models.linear import LinearFamily
from errscope.selection.evaluation import OUT_OF_TIME, Evaluator, Trial
from errscope.selection.splits import make_folds
from errscope.selection.stacking import opinions_of, score_ensemble, voices_of
from errscope.tables.encoder import prepare

FROZEN = Path(__file__).parents[1] / "fixtures" / "ensemble"


def _evaluator(executor=None):
    data = prepare(*known.xor(idle=2).sample(400))[1]
    return Evaluator(Problem(data, Loss.zero_one(2)), make_folds(data), executor or Executor())


def test_what_was_scored_is_reused_and_the_stack_is_scored_once():
    evaluator = _evaluator()
    (linear,) = evaluator.evaluate([Trial(LinearFamily())], "")
    quick, full = score_ensemble(evaluator, extra_members=False), score_ensemble(evaluator)
    assert list(quick.members) == [linear]
    assert [member for member in full.members if member.family.name == "linear"] == [linear]
    assert full.errors[0] < 0.16 and quick.errors[0] > 0.3
    assert score_ensemble(evaluator) is full
    np.testing.assert_array_equal(full.rows, linear.rows)

    (again,) = evaluator.evaluate([Trial(full.family, folds=evaluator.folds[:2])], "")
    assert np.mean(again.predictions == full.predictions[:, : len(again.rows)]) > 0.95


@pytest.mark.parametrize("heard", [slice(None), slice(0, None, 2), slice(1, None, 2)])
def test_any_voices_are_scored_and_fitted_as_they_were_on_their_whole_ladders(heard):
    evaluator = _evaluator()
    problem, fold, members = (
        evaluator.problem,
        evaluator.folds[0],
        score_ensemble(evaluator).members,
    )
    voices = tuple(voices_of(problem, members)[heard])
    pool = Pool(tuple(np.linspace(0.05, 0.2, len(voices))), (0.0, 0.0), 0.01)
    expected = pool.combine(opinions_of(members)[heard, : len(fold.held_out)])
    family = EnsembleFamily(voices, pool)
    (rung,) = family.rungs(problem)
    assert family.score(problem, fold, [rung]).probabilities[0] == pytest.approx(expected, abs=1e-4)
    fitted = family.fit(problem, rung, fold.train).predict_proba(problem.data.inputs)
    assert fitted[fold.held_out] == pytest.approx(expected, abs=1e-4)


def test_no_stack_is_made_when_time_has_run_out():
    assert score_ensemble(_evaluator(Executor(deadline=0))).reason == OUT_OF_TIME


def test_the_ensemble_reaches_the_floor_and_reloads_to_the_same_predictions(tmp_path):
    distribution = known.xor(idle=4)
    model = es.select(["ensemble"], *distribution.sample(1000)).model
    assert distribution.true_error(model, points=5000).value < 0.12
    model.save(tmp_path / "model.zip")
    X = distribution.sample(500, seed=1)[0]
    reloaded = Classifier.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(reloaded.predict_proba(X), model.predict_proba(X))


def test_a_frozen_ensemble_of_every_learner_still_loads():
    expected = json.loads((FROZEN / "expected.json").read_text())
    probabilities = Classifier.load(FROZEN / "model.zip").predict_proba(
        pl.DataFrame(expected["rows"])
    )
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-5)


@pytest.mark.parametrize("lost", ["weights", "0/pairs", "1/basis_knots"])
def test_an_ensemble_that_lacks_an_array_is_refused(lost):
    saved = Classifier.load(FROZEN / "model.zip").model.save()
    del saved.arrays[lost]
    with pytest.raises(ValueError, match=lost.split("/")[-1]):
        EnsembleModel.load(saved)

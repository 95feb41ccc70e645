import msgspec
import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import errscope as es
from errscope import distributions as known
from errscope.diagnosis.floor.brackets import spanning_tree, textbook_brackets
from errscope.diagnosis.floor.estimate import estimate_floor, extrapolate
from errscope.diagnosis.floor.measures import Reach
from errscope.diagnosis.floor.results import Floor
from errscope.execution.tasks import Executor
from errscope.losses import Loss
from errscope.models.family import Problem
from errscope.selection.evaluation import Evaluator
from errscope.selection.splits import make_folds
from errscope.tables.encoder import prepare


def _problem(X, y):
    return Problem(prepare(X, y)[1], Loss.zero_one(2))


def test_the_range_holds_the_truth_in_nine_draws_of_ten():
    kinds = [known.two_gaussians(2, 4), known.xor(0.15, 2), known.noisy_step(), known.diagonal()]
    floors = [
        (es.bayes_floor(*d.sample(500, seed)), d.bayes_error().value)
        for d in kinds
        for seed in range(3)
    ]
    covered = sum(floor.low <= truth <= floor.high for floor, truth in floors)
    assert covered >= stats.binom.ppf(0.01, len(floors), 0.9)
    assert np.mean([abs(floor.estimate - truth) for floor, truth in floors]) < 0.025
    assert np.mean([floor.high - floor.low for floor, _ in floors]) < 0.1


def test_a_small_domain_is_counted_and_its_range_holds():
    floors = [es.bayes_floor(*known.student_grades().sample(1000, seed)) for seed in range(100)]
    assert {floor.method for floor in floors} == {"count"}
    assert sum(f.low <= 0.35 <= f.high for f in floors) >= stats.binom.ppf(0.01, 100, 0.95)
    assert np.mean([floor.estimate for floor in floors]) == pytest.approx(0.35, abs=0.005)


def test_threads_change_nothing_and_the_result_is_plain_data():
    X, y = known.xor(idle=2).sample(300)
    floor = es.bayes_floor(X, y, n_jobs=1, brackets=True)
    assert floor == es.bayes_floor(X, y, n_jobs=2, brackets=True)
    assert msgspec.json.decode(msgspec.json.encode(floor), type=Floor) == floor
    assert sum(member.weight for member in floor.members) == pytest.approx(1)


def test_flipped_labels_head_the_suspects():
    X, y = known.two_gaussians(8, 3).sample(600)
    flipped = np.arange(0, 600, 40)
    y[flipped] = 1 - y[flipped]
    suspects = es.bayes_floor(X, np.array(["no", "yes"])[y], suspects=15).suspects
    assert sorted(suspect.row for suspect in suspects) == flipped.tolist()
    assert all(suspect.label == ["no", "yes"][y[suspect.row]] for suspect in suspects)


def test_copies_of_coin_flips_stay_coin_flips():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 4)), random.integers(2, size=200)
    floor = es.bayes_floor(np.tile(X, (3, 1)), np.tile(y, 3))
    assert floor.estimate > 0.38
    assert any("constant guess" in note for note in floor.notes)


@pytest.mark.parametrize("blur", [0, 0.01])
def test_a_label_that_belongs_to_the_group_cannot_be_learned(blur):
    random = np.random.default_rng(1)
    groups = np.repeat(np.arange(40), 30)
    X = random.normal(size=(40, 3))[groups] + random.normal(0, blur, (1200, 3))
    floor = es.bayes_floor(X, groups % 2, groups=groups)
    assert floor.estimate > 0.3
    assert floor.low < 0.5 - 1.96 * np.sqrt(0.25 / 40) and floor.high == 0.5  # as for 40 draws


def test_time_order_text_and_missing_cells():
    X, y = known.noisy_step(0.1).sample(900)
    side = np.where(X[:, 0] > 0.5, "right", "left")
    frame = pl.DataFrame({"side": side, "idle": np.where(y.cumsum() % 3, X[::-1, 0], np.nan)})
    floor = es.bayes_floor(frame, y, times=np.arange(900) // 10)
    assert floor.low <= 0.1 <= floor.high < 0.15
    assert any("drift" in note for note in floor.notes)


@pytest.mark.parametrize(
    ("options", "costs"),
    [
        ({"costs": [[0, 1], [5, 0]]}, [[0, 1], [5, 0]]),
        ({"loss": "balanced"}, [[0, 0.625], [2.5, 0]]),
    ],
)
def test_other_losses(options, costs):
    distribution = known.two_gaussians(2, 2, prior=0.2)
    floor = es.bayes_floor(*distribution.sample(2000), **options)
    truth = distribution.bayes_error(costs).value
    assert floor.low <= truth <= floor.high < 1.35 * truth


def test_parity_passes_for_noise_and_the_notes_warn_of_it():
    floor = es.bayes_floor(*known.parity(10, idle=10).sample(600))
    assert floor.low > 0.35
    assert "not a bound" in floor.notes[0]


@pytest.mark.parametrize("rows", [2, 3, 11])
def test_a_handful_of_rows_gets_a_wide_range(rows):
    floor = es.bayes_floor(np.arange(rows)[:, None], np.arange(rows) % 2, brackets=True)
    assert 0 <= floor.low <= floor.estimate <= floor.high <= 1
    assert floor.high - floor.low > 0.3


def test_one_class_is_refused_and_a_spent_budget_gives_nothing():
    X, y = known.xor().sample(50)
    with pytest.raises(es.InputError, match="same class"):
        es.bayes_floor(X, np.zeros(50, int))
    problem = _problem(X, y)
    assert (
        estimate_floor(Evaluator(problem, make_folds(problem.data), Executor(deadline=0))) is None
    )


def test_a_falling_curve_lowers_the_estimate_and_widens_the_range():
    reach = Reach(error=0.2, expected=0.2, standard_error=0.01, baseline=0.5)
    flat, falling, plunging = (extrapolate(reach, fall) for fall in (0, 0.01, 0.3))
    assert flat.estimate == pytest.approx(0.2)
    assert 0.14 < plunging.estimate < falling.estimate < flat.estimate
    assert plunging.low < falling.low < flat.low and plunging.high == flat.high


def test_the_brackets_match_their_definitions():
    X, y = known.two_gaussians(2, 3).sample(300)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    distances = cdist(X, X)
    tree = minimum_spanning_tree(distances)
    assert np.sqrt(spanning_tree(X, np.arange(300))[1]).sum() == pytest.approx(tree.sum())
    first, second = tree.nonzero()
    nearest = np.mean(y[np.argsort(distances, axis=1)[:, 1]] != y)
    cover_hart, ghp = textbook_brackets(_problem(X, y))
    assert cover_hart.high == pytest.approx(nearest)
    assert 2 * cover_hart.low * (1 - cover_hart.low) == pytest.approx(nearest)
    assert ghp.high == pytest.approx(np.sum(y[first] != y[second]) / 300)


def test_labels_flipped_with_the_same_seed_do_not_line_up_with_the_splits():
    X, y = es.distributions.diagonal(noise=0.0).sample(1000, seed=3)
    flipped = np.random.default_rng(0).permutation(1000) < 250
    floor = es.bayes_floor(X, (y == y[0]) ^ flipped, seed=0)
    assert floor.estimate == pytest.approx(0.25, abs=0.03)

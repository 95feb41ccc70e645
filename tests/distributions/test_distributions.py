import numpy as np
import pytest
from scipy import stats

from errscope import InputError
from errscope import distributions as known

ONE_APART = stats.norm.cdf(-1)
COSTS = [[0, 1], [4, 0]]
SPACE = [stats.norm(), stats.norm()]


def _by_densities(prior=0.5):
    return known.ClassConditional(
        [[stats.norm(-1), stats.norm()], [stats.norm(1), stats.norm()]], [1 - prior, prior]
    )


def _probit():
    return known.FromPosterior(SPACE, lambda x: stats.norm.cdf(x.sum(axis=1)))


def test_the_table_of_grades():
    table = known.student_grades()
    assert table.true_error(lambda X: np.full(len(X), -1)).value == pytest.approx(0.45)
    assert table.bayes_error().value == pytest.approx(0.35)
    assert table.bayes_error().method == "exact"
    assert table.bayes_classifier().predict([1, 2, 3]).tolist() == [-1, 1, -1]
    assert table.solve(COSTS).classifier == {"1": "1", "2": "1", "3": "1"}
    assert table.solve([[0, 1], [2, 0]]).ties == ("1",)


def test_two_gaussians_by_formula_quadrature_and_monte_carlo():
    exact = known.two_gaussians().bayes_error()
    assert (round(exact.value, 6), exact.method) == (0.158655, "exact")
    summed = _by_densities().bayes_error()
    assert (summed.value, summed.method) == (pytest.approx(ONE_APART, abs=1e-5), "quadrature")
    spaces = [stats.multivariate_normal([mean, 0, 0]) for mean in (-1, 1)]
    drawn = known.ClassConditional(spaces).bayes_error()
    assert drawn.method == "monte-carlo"
    assert abs(drawn.value - ONE_APART) < 4 * drawn.standard_error < 0.002


@pytest.mark.parametrize("costs", [COSTS, [[0.5, 1], [2, 0.2]], [[1, 0], [0, 3]], [[0, 1], [0, 1]]])
def test_the_closed_form_holds_under_any_costs_and_label_noise(costs):
    flips = [[0.9, 0.1], [0.3, 0.7]]
    closed = known.two_gaussians(prior=0.3).with_label_noise(flips)
    summed = _by_densities(0.3).with_label_noise(flips)
    by_sum = summed.true_error(summed.bayes_classifier(costs), costs, points=50_000)
    assert closed.bayes_error(costs).value == pytest.approx(by_sum.value, abs=1e-4)


@pytest.mark.parametrize(
    ("distribution", "error"),
    [
        (known.two_gaussians().with_label_noise(0.1), 0.1 + 0.8 * ONE_APART),
        (known.two_gaussians().with_feature_noise(3**0.5), stats.norm.cdf(-0.5)),
        (known.two_gaussians(2, 4).with_idle_columns(2).hide([1, 2, 3, 5]), stats.norm.cdf(-0.5)),
        (_by_densities().with_feature_noise([3**0.5, 0]), stats.norm.cdf(-0.5)),
        (_by_densities().hide(0), 0.5),
        # A probit of Gaussians errs by the angle between its signal and all that is in its score.
        (_probit(), np.arccos((2 / 3) ** 0.5) / np.pi),
        (_probit().hide(1), np.arccos((1 / 3) ** 0.5) / np.pi),
        (_probit().with_feature_noise(1).hide(1), np.arccos((1 / 6) ** 0.5) / np.pi),
        (known.JointTable(np.eye(2), [-1, 1]).with_feature_noise(1), ONE_APART),
        (
            known.JointTable([[4, 1, 1, 4], [0, 3, 3, 0]], [[0, 0], [0, 1], [1, 0], [1, 1]]).hide(
                0
            ),
            3 / 8,
        ),
        (known.noisy_step(), 0.2),
        (known.xor().hide(0), 0.5),
        (known.checkerboard(3, 0.15, idle=1), 0.15),
        (known.diagonal(columns=3), 0.1),
        (known.parity(4, idle=1), 0.1),
    ],
)
def test_each_bayes_error_is_right_and_its_classifier_reaches_it_on_samples(distribution, error):
    assert distribution.bayes_error(points=40_000).value == pytest.approx(error, abs=0.006)
    X, y = distribution.sample(5000)
    assert X.shape == (5000, distribution.columns)
    assert np.mean(distribution.bayes_classifier()(X) != y) == pytest.approx(error, abs=0.025)


def test_the_true_error_of_a_misplaced_threshold():
    error = known.noisy_step().true_error(lambda X: X[:, 0] > 0.4)
    assert (error.value, error.method) == (pytest.approx(0.26), "quadrature")


def test_unequal_classes_on_an_odd_board_are_priced_exactly():
    board = known.checkerboard(3, 0.3)
    by_sum = board.true_error(board.bayes_classifier(COSTS), COSTS)
    assert board.bayes_error(COSTS).value == pytest.approx(by_sum.value, abs=1e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: known.JointTable([[0.5, -0.1], [0.3, 0.3]]), "negative"),
        (lambda: known.JointTable([[0.5, 0.1], [0.1, 0.1]]), "sum to 0.8"),
        (lambda: known.GaussianMixture([0, 1], weights=[0.5, 0.6]), "sum to 1"),
        (lambda: known.GaussianMixture([0, 1], -1), "positive"),
        (lambda: known.FromPosterior(SPACE, lambda x: 2 + x[:, 0] ** 2), "probabilities"),
        (lambda: known.xor().hide([0, 1]), "keep at least one"),
        (lambda: known.xor().with_label_noise(1.5), "from 0 to 1"),
        (lambda: known.xor().with_feature_noise(-1), "at least 0"),
        (lambda: known.xor().bayes_error([[0, 1]]), "2 × 2"),
        (lambda: known.xor().posterior([[1, 2, 3]]), "2 columns"),
        (lambda: known.xor().true_error(lambda X: X[:, 0], points=10), "one of"),
        (lambda: known.student_grades().posterior([4]), "no x"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()

import pytest

from benchmarks.cases.certificates import TRIALS, false_proofs, within_tolerance


@pytest.mark.parametrize("name", TRIALS)
def test_false_proofs_are_rare_where_the_naive_procedure_fails(name):
    trial = TRIALS[name]
    runs = trial.runs // 6
    ours, naive = false_proofs(trial, runs)
    assert within_tolerance(ours, runs)
    assert naive > max(ours, 0.05 * runs)

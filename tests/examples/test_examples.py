"""Each example runs as a script, and its point holds."""

import ast
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPTS = sorted(EXAMPLES.glob("*.py"))


@pytest.fixture
def example(request, tmp_path, monkeypatch, private_ledger):
    """The variables of the script that the test is named after."""
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    script = EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"
    variables = runpy.run_path(str(script), run_name="__main__")
    yield SimpleNamespace(**variables)
    plt.close("all")
    assert not private_ledger.exists()
    assert ("savefig" in script.read_text("utf-8")) == (tmp_path / f"{script.stem}.png").exists()
    if "scratch" in variables:
        variables["scratch"].cleanup()


def test_every_script_is_listed_and_tested():
    listed = re.findall(r"\]\((\w+\.py)\)", (EXAMPLES / "README.md").read_text("utf-8"))
    assert sorted(listed) == [script.name for script in SCRIPTS]
    assert all(f"test_{script.stem}" in globals() for script in SCRIPTS)


def test_scripts_import_only_the_public_package():
    for script in SCRIPTS:
        for node in ast.walk(ast.parse(script.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.module.startswith("errscope")
            elif isinstance(node, ast.Import):
                assert not any(alias.name.startswith("errscope.") for alias in node.names)


def test_bayes_classifier_of_a_table(example):
    assert example.sensible == pytest.approx(0.45)
    assert example.best.error == pytest.approx(0.35)
    assert example.learned == pytest.approx(0.35)


def test_bayes_regions_for_iris(example):
    assert 0.1 < example.with_both < example.with_length
    assert example.on_real_flowers == pytest.approx(example.with_both, abs=0.05)
    assert set(example.regions.ravel()) == {0, 1, 2}


def test_shallow_and_deep_trees(example):
    assert example.training[1] > example.training[4] > example.training[None] == 0
    assert example.true[4] + 0.03 < min(example.true[1], example.true[None])
    assert 3 <= example.chosen <= 7


def test_law_of_large_numbers(example):
    misses = list(example.typical_miss.values())
    assert misses == sorted(misses, reverse=True)
    assert misses[-1] < 0.005
    assert example.gap[10_000] == pytest.approx(0.32, abs=0.02)


def test_proving_ten_percent(example):
    assert example.small_test > 0.10
    assert example.plan.rows == 1290
    assert example.certificate.outcome == "proved"
    assert "used up" in example.refusal


def test_mnist_leaderboard(example):
    best = example.board.entries[0]
    assert "Committee of 20 CNNs" in best.tied_with
    assert "Virtual SVM" not in best.tied_with
    assert best.error < best.upper_picked < best.upper_reused


def test_validation_folds_and_leave_one_out(example):
    for name, choice in example.choices.items():
        assert choice.low <= example.true[name] <= choice.high
        assert choice.best_score <= choice.error
    widths = {name: choice.high - choice.low for name, choice in example.choices.items()}
    assert max(widths, key=widths.get) == "one validation set"


def test_memorizing_a_noisy_step(example):
    assert example.training == 0
    assert example.true == pytest.approx(0.32, abs=0.025)
    assert 0.17 < example.excess <= example.bound
    assert example.parts.verdict == "generalization"
    assert example.parts.generalization == pytest.approx(0.12, abs=0.025)


def test_bias_against_complexity(example):
    shallow, middle, deep = (example.parts[depth] for depth in (1, 5, 14))
    assert shallow.bias > middle.bias >= deep.bias
    assert middle.error < min(shallow.error, deep.error)
    assert (shallow.verdict, deep.verdict) == ("bias", "generalization")


def test_structural_risk_minimization(example):
    first, *_, last = example.choice.candidates
    assert example.true <= example.choice.chosen.bound < first.bound
    assert first.training_error > last.training_error
    assert first.penalty < last.penalty


def test_double_descent(example):
    assert example.training[100] == 0
    assert example.true[100] > max(example.true[20], example.true[1000]) + 0.1
    assert example.true[20] < example.true[2]


def test_inductive_bias(example):
    assert all(model.score(example.fruit, example.kind) == 1 for model in example.models.values())
    assert example.answers["tree"] != example.answers["line"]
    assert example.disagreement.share.low > 0


def test_ad_clicks_in_twelve_steps(example):
    assert example.result.rows.test == len(example.may)
    assert example.certificate.outcome == "proved"
    assert example.oracle.error == pytest.approx(example.certificate.error)
    assert example.oracle.bottleneck == "topic"

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from errscope.bounds import error_bound, kl_upper, rows_needed
from errscope.errors import InputError, UsedUpError
from errscope.holdout.answers import Answers
from errscope.holdout.history import list_ledger
from errscope.holdout.predictions import (
    PredictionColumns,
    compare_predictions,
    prove_file,
    prove_predictions,
)
from errscope.holdout.proving import prove
from errscope.holdout.sealing import seal, seal_fresh
from errscope.holdout.terms import Budget, Claim, Drift
from errscope.losses import Loss
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

LABELS = np.random.default_rng(0).integers(0, 2, 1000)


def erring(count, labels=LABELS, start=0):
    predictions = labels.copy()
    predictions[start : start + count] ^= 1
    return predictions


@pytest.mark.parametrize(
    ("errors", "outcome"), [(84, "proved"), (85, "inconclusive"), (140, "refuted")]
)
def test_outcomes(errors, outcome):
    certificate = prove_predictions(LABELS, erring(errors), 0.1)
    assert (certificate.outcome, certificate.errors, certificate.rows) == (outcome, errors, 1000)
    assert certificate.upper == pytest.approx(stats.beta.isf(0.05, errors + 1, 1000 - errors))
    assert certificate.lower == pytest.approx(stats.beta.ppf(0.05, errors, 1001 - errors))
    assert sum(each.errors for each in certificate.classes) == errors


def test_an_inconclusive_result_says_how_many_rows_would_settle_it():
    certificate = prove_predictions(LABELS[:100], erring(9)[:100], 0.1)
    assert certificate.outcome == "inconclusive"
    assert certificate.upper == pytest.approx(0.151795, abs=1e-6)
    assert certificate.rows_to_settle == rows_needed(0.1, 0.09)[0]


def test_the_same_request_reprints_and_another_model_is_refused():
    first = prove_predictions(LABELS, erring(90), 0.1)
    with pytest.raises(UsedUpError, match="fresh rows"):
        prove_predictions(LABELS, erring(90, start=1), 0.1)
    assert prove_predictions(LABELS, erring(90), 0.1) == first
    assert len(list_ledger().test_sets[0].looks) == 1


def test_a_claim_may_be_restated_but_not_at_a_lower_confidence():
    first = prove_predictions(LABELS, erring(90))
    assert first.outcome is None
    looser = prove_predictions(LABELS, erring(90), 0.11)
    assert (looser.outcome, looser.upper) == ("proved", first.upper)
    assert prove_predictions(LABELS, erring(90), 0.11, confidence=0.99).upper > first.upper
    with pytest.raises(UsedUpError, match="cannot be lowered"):
        prove_predictions(LABELS, erring(90), 0.1, confidence=0.8)
    with pytest.raises(UsedUpError):
        prove_predictions(LABELS, erring(90), 0.1, loss="balanced")


ORDER = np.random.default_rng(1).permutation(1000)
MORE = np.concatenate([LABELS, np.random.default_rng(2).integers(0, 2, 500)])


@pytest.mark.parametrize("labels", [LABELS[ORDER], LABELS[200:700], MORE, 1 - LABELS])
def test_used_labels_are_noticed_without_ids(labels):
    prove_predictions(LABELS, erring(90), 0.1)
    with pytest.raises(UsedUpError, match="--fresh"):
        prove_predictions(labels, erring(5, labels), 0.1)


def test_rows_declared_fresh_get_their_own_look():
    labels = np.arange(1000) % 2
    prove_predictions(labels, erring(90, labels), 0.1)
    again = prove_predictions(labels, erring(50, labels), 0.1, fresh=True)
    assert again.outcome == "proved"
    assert prove_predictions(labels, erring(50, labels), 0.1, fresh=True) == again


def test_ids_tell_shared_rows_from_other_rows_with_the_same_numbers():
    ids = np.arange(1500)
    first = prove_predictions(LABELS, erring(90), 0.1, ids=ids[:1000])
    assert prove_predictions(LABELS[ORDER], erring(90)[ORDER], 0.1, ids=ORDER) == first
    overlapping = MORE[990:], erring(30, MORE[990:]), 0.1
    with pytest.raises(UsedUpError, match=r"10 of these 510.*--unused-only"):
        prove_predictions(*overlapping, ids=ids[990:], fresh=True)
    rest = prove_predictions(*overlapping, ids=ids[990:], unused_only=True)
    assert (rest.rows, rest.errors) == (500, 20)
    assert prove_predictions(*overlapping, ids=ids[990:], unused_only=True) == rest
    with pytest.raises(UsedUpError):
        prove_predictions(MORE[1000:], MORE[1000:], 0.1, ids=ids[1000:])
    other = np.random.default_rng(3).integers(0, 2, 1000)
    assert prove_predictions(other, erring(9, other), 0.1, ids=ids[:1000]).outcome == "proved"


def test_several_models_share_the_confidence_and_holm_decides():
    models = {"good": erring(20), "close": erring(83), "bad": erring(300)}
    good, close, bad = prove_predictions(LABELS, models, 0.1)
    assert good.upper == pytest.approx(error_bound(20, 1000, 1 - 0.05 / 3))
    assert [it.outcome for it in (good, close, bad)] == ["proved", "inconclusive", "refuted"]
    assert prove_predictions(LABELS, dict(reversed(models.items())), 0.1) == (bad, close, good)


def test_holm_hands_on_the_share_of_a_model_that_passed():
    models = {"good": erring(20), "close": erring(84)}
    close = prove_predictions(LABELS, models, 0.1)[1]
    assert close.outcome == "proved" and close.upper > 0.1
    assert prove_predictions(LABELS, models, 0.1001)[1].outcome == "inconclusive"


def test_a_failed_attempt_reveals_nothing_and_a_pass_ends_them():
    failed = prove_predictions(LABELS, erring(400), 0.1, attempts=3)
    assert (failed.outcome, failed.looks_left) == ("inconclusive", 2)
    assert {failed.errors, failed.error, failed.lower, failed.upper, failed.rows_to_settle} == {
        None
    }
    assert not failed.classes
    assert prove_predictions(LABELS, erring(400), 0.1) == failed
    passed = prove_predictions(LABELS, erring(50), 0.1, attempts=1)
    assert (passed.outcome, passed.attempt) == ("proved", 2)
    assert passed.upper == pytest.approx(error_bound(50, 1000, 1 - 0.05 / 3))
    with pytest.raises(UsedUpError):
        prove_predictions(LABELS, erring(40), 0.1)


def test_probing_with_other_goals_costs_attempts_which_cannot_be_raised():
    prove_predictions(LABELS, erring(400), 0.1, attempts=3)
    with pytest.raises(InputError, match="give a --goal"):
        prove_predictions(LABELS, erring(400))
    assert prove_predictions(LABELS, erring(400), 0.2, attempts=9).errors is None
    last = prove_predictions(LABELS, erring(400), 0.3)
    assert (last.outcome, last.errors, last.looks_left) == ("refuted", 400, 0)
    with pytest.raises(UsedUpError):
        prove_predictions(LABELS, erring(10), 0.1, attempts=9)


def test_a_ladder_reveals_only_rounded_improvements():
    def submit(errors):
        return prove_predictions(LABELS, erring(errors), 0.15, attempts=10, ladder=3)

    histories = sum(math.comb(t, j) * math.comb(100, j) for t in range(10) for j in range(4))
    first = submit(200)
    assert first.upper == math.ceil(100 * error_bound(200, 1000, 1 - 0.05 / histories)) / 100
    assert (first.errors, submit(250).upper) == (None, None)
    assert submit(50).outcome == "proved"
    assert submit(200) == first
    assert submit(10).looks_left == 0
    with pytest.raises(UsedUpError):
        submit(0)


def test_a_sequence_takes_more_rows_of_one_model_only():
    predictions = np.where(np.arange(1000) % 20, LABELS, 1 - LABELS)
    looks = [
        prove_predictions(LABELS[:rows], predictions[:rows], 0.1, sequential=True)
        for rows in (200, 400, 800)
    ]
    assert [it.outcome for it in looks] == ["inconclusive", "proved", "proved"]
    assert looks[-1].upper > error_bound(40, 800) and looks[-1].attempt == 3
    for other, options in ((LABELS, {"sequential": True}), (predictions, {})):
        with pytest.raises(UsedUpError, match="sequence"):
            prove_predictions(LABELS, other, 0.1, **options)


def test_groups_count_the_same_whatever_their_size():
    groups = np.maximum(np.arange(1000) - 900, 0)
    certificate = prove_predictions(LABELS, erring(901), 0.1, groups=groups)
    assert (certificate.groups, certificate.error) == (100, pytest.approx(0.01))
    assert certificate.upper == pytest.approx(kl_upper(0.01, 100, math.log(0.05)))


def test_rows_with_one_id_count_once():
    rows = np.tile(np.arange(100), 10)
    certificate = prove_predictions(LABELS[rows], erring(5)[rows], 0.1, ids=rows)
    assert (certificate.rows, certificate.upper) == (100, pytest.approx(error_bound(5, 100)))


def test_time_order_covers_the_period_only():
    certificate = prove_predictions(LABELS, erring(50), 0.1, times=np.arange(1000))
    assert certificate.upper == pytest.approx(0.05 + math.sqrt(math.log(20) / 2000))
    assert "not the future" in certificate.covers


def test_balanced_error_averages_the_bounds_of_the_classes():
    labels = np.repeat([0, 1], [900, 100])
    certificate = prove_predictions(labels, erring(30, labels, 880), 0.1, loss="balanced")
    expected = (error_bound(20, 900, 0.975) + error_bound(10, 100, 0.975)) / 2
    assert certificate.upper == pytest.approx(expected)
    assert certificate.rows_to_settle > 1000


def test_costs_use_a_bound_for_a_bounded_mean():
    labels = np.repeat([0, 1], 500)
    certificate = prove_predictions(labels, erring(30, labels, 480), 1.5, costs=[[0, 1], [5, 0]])
    assert certificate.error == pytest.approx(0.07)
    assert certificate.upper == pytest.approx(5 * kl_upper(0.014, 1000, math.log(0.05)))


def test_a_frame_of_costs_is_read_by_its_labels():
    labels = np.repeat([0, 1], 500)
    costs = pd.DataFrame([[0, 5], [1, 0]], index=[1, 0], columns=[1, 0])
    certificate = prove_predictions(labels, erring(30, labels, 480), 1.5, costs=costs)
    assert certificate.error == pytest.approx(0.07)


def test_one_model_beats_another_by_the_sign_test():
    model, rival = erring(50), erring(70, start=40)
    result = compare_predictions(LABELS, model, rival)
    assert (result.wins, result.losses, result.outcome) == (60, 40, "proved")
    assert result.p_value == pytest.approx(stats.binomtest(60, 100, alternative="greater").pvalue)
    assert compare_predictions(LABELS, model, rival) == result
    with pytest.raises(UsedUpError):
        compare_predictions(LABELS, rival, model)


@pytest.mark.parametrize(
    "options",
    [{"groups": np.arange(1000) % 100}, {"times": np.arange(1000)}, {"loss": "balanced"}],
)
@pytest.mark.parametrize(("errors", "outcome"), [(10, "proved"), (400, "refuted")])
def test_comparisons_of_dependent_or_weighted_rows(options, errors, outcome):
    assert compare_predictions(LABELS, erring(errors), erring(200), **options).outcome == outcome


def write(tmp_path, text):
    (tmp_path / "predictions.csv").write_text(text)
    return tmp_path / "predictions.csv"


def test_an_unambiguous_spelling_is_matched(tmp_path, caplog):
    caplog.set_level("INFO", "errscope")
    file = write(tmp_path, "Label,prediction\n" + "lo.,LO\nhi.,hi\n" * 20 + "lo.,hi\n")
    (certificate,) = prove_file(file, Claim(0.2))
    assert (certificate.errors, certificate.rows) == (1, 41) and "'LO'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,prediction\nlo,lo\nhi,high\n", "'high'"),
        ("label,prediction\nyes,yes\nno,no\nyes,yess\n", "'yess'"),
        ("label,prediction\nlo,lo\nhi,hi\nlo,l0\n", "'l0'"),
        ("label,prediction\nlow,low\nmid,mid\nhigh,high\nhigh,Hihg\n", "'Hihg'"),
        ("label,prediction\nlo,lo\nhi,hi\nlo.,lo\n", "the label 'lo.'"),
        ("label,prediction\n0,0\n1,1\nO,0\n", "the label 'O'"),
        ("label,prediction\nYes,1\nYes,1\n", "spell predictions"),
        ("label,prediction\n0,0.12\n1,0.93\n", "spell predictions"),
        ("label,predicton\nlo,lo\nhi,hi\n", "did you mean 'predicton'"),
        ("label,prediction\nlo,lo\nhi,\n", "fill in every row"),
        ("label,prediction,id\nlo,lo,1\nhi,hi,\n", "fill in every row"),
    ],
)
def test_a_typo_spends_nothing(tmp_path, private_ledger, text, message):
    with pytest.raises(InputError, match=message):
        prove_file(write(tmp_path, text), Claim(0.2))
    assert not private_ledger.exists()


def test_a_class_that_the_labels_lack_may_be_predicted(tmp_path):
    file = write(tmp_path, "y,new\n" + "a,a\n" * 91 + "a,b\n" * 9)
    assert prove_file(file, Claim(0.1), PredictionColumns("y", ("new",)))[0].errors == 9


@pytest.mark.parametrize(
    "options",
    [
        {"goal": 1.5},
        {"goal": 0},
        {"confidence": 95},
        {"ids": [1, 2]},
        {"costs": [[0, 1]]},
        {"ladder": 3},
    ],
)
def test_bad_arguments_spend_nothing(private_ledger, options):
    with pytest.raises(InputError):
        prove_predictions(LABELS, LABELS, **options)
    assert not private_ledger.exists()


def customers(rows=1000):
    random = np.random.default_rng(5)
    columns = {"id": [f"C{at}" for at in range(1500)], "x": random.random(1500), "y": MORE}
    return pl.DataFrame(columns).head(rows)


def sealed_run(frame=None, budget=None):
    return seal(read_table(customers() if frame is None else frame, "y"), budget=budget)


def prove_run(sealed, model="a", errors=5, drift=None, **claim):
    test = sealed.test
    predictions = {"tree": erring(errors, test.labels)}
    answers = Answers(test.labels, test.classes, predictions, {"tree": model}, Loss.zero_one(2))
    return prove(sealed.record, answers, Claim(0.1, **claim), drift)[0]


def test_a_run_is_used_up_through_changes_to_its_table():
    assert sealed_run().state == "sealed"
    first = prove_run(sealed_run())
    assert prove_run(sealed_run(customers()[ORDER])).issued == first.issued
    grown = sealed_run(customers(1500)[np.random.default_rng(1).permutation(1500)])
    assert grown.state == "used up"
    with pytest.raises(UsedUpError, match="200 of these 300"):
        prove_run(grown, "b")
    assert prove_run(grown, "b", unused_only=True).rows == 100
    assert {it.state for it in list_ledger().test_sets} == {"used up"}


def test_attempts_go_on_counting_as_the_table_grows():
    assert prove_run(sealed_run(budget=Budget(2)), errors=50).errors is None
    grown = sealed_run(customers(1500))
    assert grown.state == "open"
    assert prove_run(grown, "b", errors=50).looks_left == 0


def test_fresh_rows_give_a_used_run_another_look():
    sealed = sealed_run()
    prove_run(sealed)
    schema = read_table(customers(), "y").schema
    fresh = seal_fresh(schema.read(customers(1500).tail(500), labelled=True), sealed.record)
    assert prove_run(fresh, "b").rows == 500


def test_a_run_can_be_proved_once_on_another_ledger(private_ledger):
    sealed = sealed_run()
    private_ledger.unlink()
    assert prove_run(sealed).rows == 200
    with pytest.raises(UsedUpError):
        prove_run(sealed, "b")


def test_test_rows_that_were_trained_on_since_prove_nothing():
    sealed = sealed_run()
    table = read_table(customers(), "y", ReadOptions())
    seal(table, table.schema.read(customers(1500).tail(500), labelled=True))
    with pytest.raises(UsedUpError, match="development"):
        prove_run(sealed)


def test_predictions_on_development_rows_are_refused():
    sealed, frame = sealed_run(), customers()
    with pytest.raises(InputError, match="800 of these 1,000 rows were used for development"):
        prove_predictions(frame["y"], frame["y"], 0.1, ids=frame["id"])
    assert prove_predictions(frame["y"], frame["y"], ids=frame["id"], unused_only=True).rows == 200
    with pytest.raises(UsedUpError):
        prove_run(sealed)


@pytest.mark.parametrize("with_ids", [True, False])
def test_predictions_on_a_used_runs_rows_are_refused(with_ids):
    sealed = sealed_run()
    prove_run(sealed)
    rows = customers()[sealed.test_rows]
    with pytest.raises(UsedUpError):
        prove_predictions(rows["y"], rows["y"], ids=rows["id"] if with_ids else None)


def test_drift_asks_for_a_decision_before_anything_is_spent():
    sealed, drift = sealed_run(), Drift("day", 0.02, 0.3, 1e-9)
    with pytest.raises(InputError, match=r"--time 'day'.*--independent"):
        prove_run(sealed, drift=drift)
    certificate = prove_run(sealed, "b", drift=drift, independent=True)
    assert any("drift" in assumption for assumption in certificate.assumptions)


def test_no_test_rows():
    sealed = sealed_run()
    with pytest.raises(UsedUpError, match="--test"):
        prove_run(replace(sealed, test=sealed.test.take(np.array([], int))))


@pytest.mark.parametrize(
    ("rows", "errors"),
    [
        ("1,0\n" * 20, 20),
        ("class1,class1\n" * 18 + "class1,class2\n" * 2, 2),
        ("NA,NA\nEU,NA\n" * 10, 10),
        ("good,good\nbad,bad\nvgood,good\n" * 5, 5),
    ],
)
def test_poor_models_are_not_taken_for_typos(tmp_path, rows, errors):
    file = write(tmp_path, "label,prediction\n" + rows)
    assert prove_file(file, Claim(0.1))[0].errors == errors


@pytest.mark.parametrize(("independent", "groups"), [(False, 20), (True, None)])
def test_a_repeating_subject_id_groups_predictions(independent, groups):
    frame = pl.DataFrame({"subject_id": np.arange(1000) % 20, "label": LABELS})
    frame = frame.with_columns(prediction="label")
    (certificate,) = prove_file(frame, Claim(0.1, independent=independent))
    assert certificate.groups == groups
    assert certificate.outcome == ("proved" if independent else "inconclusive")


def test_predictions_for_training_rows_are_known_by_any_id_column():
    ids = [f"C{at}" for at in range(len(LABELS))]
    noise = np.random.default_rng(1).normal(size=len(LABELS))
    frame = pl.DataFrame({"customerID": ids, "x": noise, "label": LABELS})
    seal(read_table(frame, "label"))
    with pytest.raises(InputError, match="used for development"):
        prove_file(frame.with_columns(prediction="label"), Claim(0.1))

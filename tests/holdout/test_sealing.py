import numpy as np
import polars as pl
import pytest

from errscope.errors import InputError
from errscope.holdout.sealing import seal, seal_fresh, unsealed
from errscope.holdout.terms import Budget
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

ROWS = 600


def measurements(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    columns = {f"x{at}": random.normal(size=rows) for at in range(4)}
    columns["color"] = random.choice(["red", "green", "blue"], rows)
    return pl.DataFrame({**columns, "y": random.choice(["no", "yes"], rows)})


def survey(seed=0, rows=ROWS):
    """No column comes near to identifying a row, but together they do."""
    random = np.random.default_rng(seed)
    columns = {f"x{at}": random.integers(0, 12, rows).astype(float) for at in range(12)}
    columns["color"] = random.choice(["red", "green", "blue"], rows)
    return pl.DataFrame({**columns, "y": random.choice(["no", "yes"], rows)})


def small_domain(seed=0, rows=5000):
    random = np.random.default_rng(seed)
    x = random.integers(0, 3, rows)
    return pl.DataFrame({"x": x, "y": (random.random(rows) < np.array([0.2, 0.5, 0.7])[x]) * 1})


def sealed(source, target="y", share=None, budget=None, **options):
    return seal(read_table(source, target, ReadOptions(**options)), share=share, budget=budget)


def sides(frame, **options):
    """The values of `tag` on each side. The seal does not see that column."""
    result = sealed(frame.drop("tag"), **options)
    tags = frame["tag"].to_numpy()
    return set(tags[result.development_rows]), set(tags[result.test_rows])


def tagged(frame, start=0):
    return frame.with_row_index("tag", start)


def shuffled(frame):
    return frame[np.random.default_rng(7).permutation(len(frame))]


def appended(frame, make):
    return pl.concat([frame, tagged(make(1, 200), ROWS)])


def noise(frame, seed=3):
    return pl.Series(np.random.default_rng(seed).normal(size=len(frame)))


def imputed(frame):
    return frame.with_columns(x1=pl.when(pl.col("tag") % 9 == 0).then(-1.0).otherwise("x1"))


CHANGES = {
    "shuffled": lambda f, make: shuffled(f),
    "appended": appended,
    "appended and shuffled": lambda f, make: shuffled(appended(f, make)),
    "columns reversed": lambda f, make: shuffled(f[f.columns[::-1]]),
    "columns renamed": lambda f, make: shuffled(f.rename({"x0": "a", "x1": "b", "color": "c"})),
    "column added": lambda f, make: shuffled(f.with_columns(extra=noise(f))),
    "columns dropped": lambda f, make: shuffled(f.drop("x0", "x2")),
    "column rescaled": lambda f, make: shuffled(f.with_columns(pl.col("x0") * 2.54)),
    "cells edited": lambda f, make: shuffled(imputed(f)),
    "labels recoded": lambda f, make: shuffled(f.with_columns(pl.col("y") == "yes")),
    "every number rescaled": lambda f, make: f.with_columns(pl.col("^x.*$") * 3 + 0.5),
    "rows removed": lambda f, make: shuffled(f).head(400),
    "rows removed and appended": lambda f, make: appended(f.tail(500), make),
    "a rolling window": lambda f, make: appended(f.tail(400), make),
    "all at once": lambda f, make: shuffled(
        imputed(appended(f, make)).drop("x3").with_columns(extra=pl.col("x0") + 1)
    ),
    "edited, appended, shuffled": lambda f, make: shuffled(
        appended(f, make).with_columns(pl.col("x0") + 100)
    ),
}


@pytest.mark.parametrize("make", [measurements, survey])
@pytest.mark.parametrize("change", CHANGES)
def test_rows_keep_their_side(make, change):
    before = tagged(make())
    development, test = sides(before)
    after = CHANGES[change](before, make)
    new_development, new_test = sides(after)
    present = set(after["tag"])
    assert development & present <= new_development
    assert test & present <= new_test
    assert len(new_test) == pytest.approx(0.2 * len(after), abs=15)
    assert sides(before) == (development, test)


def test_formats_give_one_seal(tmp_path, monkeypatch):
    frame = measurements()
    frame.write_csv(tmp_path / "a.csv")
    shuffled(frame).cast({pl.Float64: pl.Float32}).write_parquet(tmp_path / "b.parquet")
    frame.write_csv(tmp_path / "c.csv", include_header=False, separator=";")
    hashes = set()
    for at, (source, target) in enumerate([("a.csv", "y"), ("b.parquet", "y"), ("c.csv", "6")]):
        monkeypatch.setenv("ERRSCOPE_LEDGER", str(tmp_path / f"fresh-{at}.sqlite"))
        hashes.add(sealed(tmp_path / source, target).record.test_hash)
    assert len(hashes) == 1


def test_unmatchable_rows_ask_for_an_id():
    before = tagged(measurements())
    sides(before)
    with pytest.raises(InputError, match="give --id"):
        sides(shuffled(before.with_columns(pl.col("^x.*$") * 3 + 0.5).drop("color")))


def test_an_id_matches_rows_whatever_else_changed():
    before = tagged(measurements()).with_columns(key=pl.col("tag") + 1)
    expected = sides(before, ids=("key",))
    after = measurements(5).with_columns(before["tag"], before["key"], before["y"])
    assert sides(shuffled(after), ids=("key",)) == expected


def test_a_renumbered_index_is_not_taken_for_an_id():
    before = tagged(survey())
    expected = sides(before.with_row_index("index"))
    assert sides(shuffled(before).with_row_index("index")) == expected


def test_equal_rows_that_a_new_column_tells_apart_ask_for_an_id():
    before = tagged(small_domain())
    expected = sides(before)
    assert sides(before.with_columns(extra=noise(before))) == expected
    with pytest.raises(InputError, match="give --id"):
        sides(shuffled(before.with_columns(other=noise(before, 4))))


def blobs(seed):
    labels = np.random.default_rng(seed).permutation(np.arange(ROWS) % 10)
    return measurements(seed).with_columns(pl.col("^x.*$") + 9 * pl.Series(labels), y=labels)


UNRELATED = {
    "measurements": measurements,
    "survey": survey,
    "small domain": lambda seed: small_domain(seed, 1000),
    "bits": lambda seed: survey(seed).with_columns(pl.col("^x.*$") % 2),
    "balanced classes": blobs,
    "counted rows": lambda seed: small_domain(seed, ROWS).with_row_index("id"),
    "sorted classes": lambda seed: (
        measurements(seed).with_row_index("id").with_columns(y=pl.col("id") // 100)
    ),
    "one grid": lambda seed: small_domain(seed, ROWS).with_columns(t=np.linspace(0, 1, ROWS)),
    "rounded": lambda seed: measurements(seed).select(
        pl.col("x0").round(3), y=pl.col("x0").round(3) > 0
    ),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_tables_are_sealed_as_on_a_fresh_ledger(kind, tmp_path, monkeypatch):
    together = [sealed(UNRELATED[kind](seed)).record for seed in range(6)]
    for seed, record in enumerate(together):
        monkeypatch.setenv("ERRSCOPE_LEDGER", str(tmp_path / f"fresh-{seed}.sqlite"))
        assert sealed(UNRELATED[kind](seed)).record == record


def test_simulations_that_share_some_numbers_do_not_block_each_other():
    for columns in (1, 2, 3, 5):
        frame = pl.DataFrame(np.random.default_rng(0).random((ROWS, columns)))
        assert sealed(frame.with_columns(small_domain(columns, ROWS)["y"])).record.test == 120


def test_the_sample_is_not_stratified(private_ledger):
    labels = np.repeat([0, 1], 50)
    counts = []
    for seed in range(60):
        private_ledger.unlink(missing_ok=True)
        counts.append(sealed(measurements(seed, 100).with_columns(y=labels)).test.labels.sum())
    assert np.mean(counts) == pytest.approx(10, abs=0.8)
    assert 2.2 < np.var(counts) < 6.5  # hypergeometric: 4.04


def test_honest_repeats_are_split_like_any_rows():
    frame = tagged(small_domain())
    result = sealed(frame.drop("tag"))
    assert result.development.independent and result.record.units == 1000
    _, test = sides(pl.concat([frame, tagged(small_domain(1, 500), 5000)]))
    assert set(result.test_rows) <= test and len(test) == 1100
    assert sealed(shuffled(frame.drop("tag"))).record.test_hash == result.record.test_hash


def test_copies_stay_on_one_side():
    frame = shuffled(pl.concat([tagged(measurements(rows=200))] * 3))
    development, test = sides(frame)
    assert not development & test and len(test) == 40
    result = sealed(frame.drop("tag"))
    assert (result.record.test, result.record.units) == (120, 40)
    assert set(np.bincount(result.development.groups)) == {3}


def test_a_copy_appended_later_follows_its_original():
    frame = tagged(measurements())
    assert sides(frame) == sides(pl.concat([frame, frame.head(300)]))


def subjects(seed=0):
    return measurements(seed, 400).with_columns(subject_id=np.arange(400) // 10)


@pytest.mark.parametrize("options", [{}, {"group": "subject_id"}])
def test_groups_stay_on_one_side(options):
    result = sealed(subjects(), **options)
    assert not set(result.test_rows // 10) & set(result.development_rows // 10)
    assert (result.record.group, result.record.units) == ("subject_id", 8)


def days(rows=ROWS, seed=0):
    return measurements(seed, rows).with_columns(day=np.arange(rows) // 3)


def test_training_precedes_testing_and_a_day_is_not_cut():
    frame = pl.DataFrame({"day": [3, 1, 2, 3, 1, 2], "x": [5, 1, 7, 2, 9, 4], "y": list("ababba")})
    assert sealed(frame, time="day").test_rows.tolist() == [0, 3]


def test_the_test_period_stays_sealed_as_time_goes_on():
    frame = days(900)
    first = sealed(frame.head(600), time="day")
    assert first.test_rows.tolist() == list(range(480, 600))
    assert sealed(frame, time="day").test_rows.tolist() == list(range(480, 900))


@pytest.mark.parametrize(
    "options",
    [{"share": 0.5}, {"share": 0.1}, {"group": "day"}, {"time": "day"}, {"target": "color"}],
)
def test_no_row_changes_sides_with_the_options(options):
    first = sealed(days())
    second = sealed(days(), **options)
    assert set(second.test_rows) <= set(first.test_rows) and len(second.test_rows) >= 15
    assert set(second.development_rows) <= set(first.development_rows)
    assert second.record.development + second.record.test + second.record.set_aside == ROWS
    if {"group", "time"} & set(options):
        assert not set(second.test_rows // 3) & set(second.development_rows // 3)
        assert second.record.caveats
    assert sealed(days(), **options).record == second.record
    assert sealed(days()).record.test_hash == first.record.test_hash


def test_declarations_are_inherited():
    sealed(measurements(), share=0.5, budget=Budget(4))
    record = sealed(pl.concat([measurements(), measurements(1)])).record
    assert (record.test, record.budget.attempts) == (ROWS, 4)


@pytest.mark.parametrize("rows", [3, 4, 11])
def test_tiny_tables(rows):
    frame = pl.DataFrame({"x": np.arange(rows), "y": list("abababababc")[:rows]})
    first = sealed(frame)
    assert 1 <= first.record.test < rows
    assert sealed(frame.reverse()).record.test_hash == first.record.test_hash


def with_test(training, test, **options):
    table = read_table(training, "y", ReadOptions(**options))
    return seal(table, table.schema.read(test, labelled=True))


@pytest.mark.parametrize("make", [measurements, survey])
def test_a_test_table_loses_the_rows_that_training_has(make):
    result = with_test(make(), pl.concat([make().head(20), make(1, 200)]))
    assert result.test_rows.tolist() == list(range(20, 220))
    assert result.record.development == ROWS and "20 of" in result.notes[0]


@pytest.mark.parametrize("make", [measurements, survey, small_domain])
def test_the_training_table_is_no_test_table(make):
    with pytest.raises(InputError, match="used for development"):
        with_test(make(), shuffled(make()))
    assert with_test(make(), make(1)).record.set_aside == 0


def test_a_test_table_has_new_groups_and_later_times():
    later = subjects(1).with_columns(pl.col("subject_id") + 35)
    result = with_test(subjects(), later, group="subject_id")
    assert result.record.units == 35
    fresh = read_table(subjects(), "y").schema.read(subjects(2), labelled=True)
    with pytest.raises(InputError, match="share their 'subject_id'"):
        seal_fresh(fresh, result.record)
    with pytest.raises(InputError, match="no later than"):
        with_test(days(seed=3).tail(300), days(seed=3).head(300), time="day")


def test_a_table_that_was_all_trained_on_has_no_test_rows():
    with_test(measurements(), measurements(1))
    result = sealed(measurements())
    assert (result.record.test, result.state) == (0, "used up")
    with pytest.raises(InputError, match="Every row of this table is sealed"):
        sealed(measurements(1))


def test_analysis_without_a_seal_leaves_out_sealed_rows(private_ledger):
    table = read_table(measurements(), "y")
    assert len(unsealed(table)[0]) == ROWS and not private_ledger.exists()
    development = seal(table).development_rows
    assert unsealed(table)[1].tolist() == development.tolist()


def test_the_ledger_holds_no_cells(private_ledger):
    frame = measurements().with_columns(key=pl.format("customer-{}", pl.int_range(ROWS)))
    sealed(frame)
    stored = private_ledger.read_bytes()
    for cell in (b"customer-", b"green", b"color", np.float64(frame["x0"][0]).tobytes()):
        assert cell not in stored


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_a_rounded_and_shuffled_copy_is_no_new_table(decimals):
    before = measurements()
    sealed(before)
    sealed(
        measurements(1).with_columns(pl.col("^x.*$").round(decimals), y=before["y"].shuffle(seed=0))
    )
    with pytest.raises(InputError, match="give --id"):
        sealed(shuffled(before.with_columns(pl.col("^x.*$").round(decimals))))


def test_two_rows_are_both_left_to_fit():
    result = sealed(pl.DataFrame({"x": [0.1, 0.2], "y": ["a", "b"]}))
    assert (len(result.development), len(result.test)) == (2, 0)
    assert "too few" in result.notes[0]

"""Random tables in random forms read back the same, and damaged ones give only clear errors.

ERRSCOPE_FUZZ_ROUNDS=20000 makes a long run of both.
"""

import csv
import gzip
import io
import os
import random
from contextlib import suppress
from datetime import datetime, timedelta

import polars as pl
import pytest

from errscope.errors import InputError
from errscope.tables.costs import read_costs
from errscope.tables.options import ReadOptions
from errscope.tables.table import read_table

ROUNDS = int(os.environ.get("ERRSCOPE_FUZZ_ROUNDS", 200))
BATCHES = 4
WORDS = ["red", "Köln", "São Paulo", "a, b", "c;d", "e|f", 'say "hi"', "two\nlines", "it's", "None"]
DATE_LAYOUTS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',;|\t \n\r\0\xff%$-.#{}[]?:(e"),
    *(b"\n\n", b",,", b"NA", b"1e999", b"9" * 25, b"31/31/2024", b"0000-00-00", b"1,234", b"^a.*$"),
    *(b"\xef\xbb\xbf", "٣".encode(), "²".encode(), b"Total", b"@data", b"label", b"*", b"null"),
]


def random_table(dice):
    """The first row shows the decimal mark and the order of day and month."""
    draws = {
        "amount": (1234.5, lambda: round(dice.uniform(-5000, 50_000), 2)),
        "count": (7.0, lambda: float(dice.randrange(0, 3000, 7))),
        "share": (0.125, lambda: dice.randrange(1000) / 1000),
        "word": ("red", lambda: dice.choice(WORDS)),
        "day": (
            datetime(2024, 3, 25),
            lambda: datetime(2020, 1, 1) + timedelta(dice.randrange(2000)),
        ),
    }
    names = ["amount", *dice.sample(list(draws)[1:], dice.randint(1, 4))]
    dice.shuffle(names)
    more = dice.choice([3, 10, 40, 250])
    columns = {
        name: [
            draws[name][0],
            *(draws[name][1]() if dice.random() > 0.1 else None for _ in range(more)),
        ]
        for name in names
    }
    return pl.DataFrame(
        columns | {"label": ["yes", "no", *dice.choices(["yes", "no"], k=more - 1)]}
    )


def as_text(frame, dice, header=True):
    delimiter = dice.choice(",;\t| ")
    mark, separator = dice.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")])
    money, percent = dice.choice(["{}", "${}", "{} €"]), dice.random() < 0.5
    date_layout, pad = dice.choice(DATE_LAYOUTS), dice.choice(["", "", " "])
    marker = dice.choice(["?", "N/A"] if delimiter == " " else ["", "?", "N/A"])

    def spell(name, value):
        if value is None or isinstance(value, str):
            return marker if value is None else value
        if name == "day":
            return value.strftime(date_layout)
        text = {
            "amount": money.format(f"{value:,.2f}"),
            "count": f"{value:,.0f}",
            "share": f"{value:.1%}" if percent else str(value),
        }[name]
        return text.translate({ord("."): mark, ord(","): separator})

    rows = [[spell(*cell) for cell in row.items()] for row in frame.iter_rows(named=True)]
    rows = [frame.columns, *rows] if header else rows
    if delimiter != " ":
        left, right = ([""] * dice.choice([0, 0, 1]) for _ in range(2))
        rows = [[*left, *(pad + cell + pad for cell in row), *right] for row in rows]
        rows.insert(dice.randint(1, len(rows)), dice.choice([[], [""] * len(rows[0])]))
    titles = dice.choice([[], [], [["Quarterly report"], []], [["Export"], ["Made on 5 May"]]])
    text = io.StringIO(newline="")
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(
        titles + rows
    )
    return text.getvalue().replace("\n", dice.choice(["\n", "\r\n", "\r"]))


def as_arff(frame):
    kinds = {pl.Float64: "numeric", pl.String: "string", pl.Datetime: "date"}
    head = [f"@attribute {name} {kinds[kind.base_type()]}" for name, kind in frame.schema.items()]
    rows = [
        ",".join(
            "?" if cell is None else repr(cell if isinstance(cell, float) else str(cell))
            for cell in row
        )
        for row in frame.iter_rows()
    ]
    return "\n".join(["@relation r", *head, "@data", *rows])


def as_bytes(frame, dice, header=True):
    form = dice.choice(["parquet", "ipc", "ndjson", "excel", "arff", *["text"] * 15])
    if form == "text":
        encoding = dice.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        content = as_text(frame, dice, header).encode(encoding)
        return gzip.compress(content) if dice.random() < 0.1 else content
    if form == "arff":
        return as_arff(frame).encode()
    buffer = io.BytesIO()
    getattr(frame, f"write_{form}")(buffer)
    return buffer.getvalue()


def damaged(content, dice):
    for _ in range(dice.randint(1, 6)):
        at = dice.randint(0, min(len(content), dice.choice([60, 10**6])))
        cut = dice.choice([0, 0, 0, 1, 5, 30, len(content)])
        content = content[:at] + dice.choice([b"", *SPLINTERS]) + content[at + cut :]
    return content


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_random_table_reads_back_the_same(save, batch):
    for seed in range(batch, ROUNDS, BATCHES):
        dice = random.Random(seed)
        frame, header = random_table(dice), dice.random() < 0.8
        table = read_table(save(as_bytes(frame, dice, header)), "label" if header else frame.width)
        assert table.frame.rows() == frame.rows(), f"seed {seed}"


@pytest.mark.parametrize("batch", range(BATCHES))
def test_a_damaged_file_is_read_or_clearly_refused(save, batch):
    for seed in range(batch, ROUNDS, BATCHES):
        dice = random.Random(seed)
        frame = random_table(dice).head(dice.choice([4, 25]))
        clean = (as_arff(frame), frame.write_ndjson(), *(as_text(frame, dice) for _ in range(6)))
        path = save(damaged(dice.choice(clean).encode(), dice))
        flag = dice.choice(["time", "group", None, None, None])
        options = ReadOptions(**{flag: "2"} if flag else {})
        print(f"seed {seed}")
        with suppress(InputError):
            table = read_table(path, dice.choice(["label", 1, 3]), options)
            assert len(table.dataset()) + table.summary.rows_unlabelled == table.summary.rows
        with suppress(InputError):
            rows = read_table(frame, "label").schema.read(path, labelled=seed % 2 == 0)
            assert len(rows.inputs) == len(rows)
        with suppress(InputError):
            read_costs(save(damaged(b",a,b\na,0,1\nb,5,0\n", dice)), ["a", "b"])

from pathlib import Path

import pytest

FIT = "fit customers.csv --target churn"


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("fit nowhere.csv --target churn", "nowhere.csv"),
        ("fit customers.csv --target chrun", "'churn'"),
        ("fit one-class.csv --target churn", "class"),
        ("fit empty.csv --target churn", "empty"),
        ("fit header.csv --target churn", "no rows"),
        ("fit customers.csv", "--target"),
        (f"{FIT} --goal 150%", "150%"),
        (f"{FIT} --goal 10", "10%"),
        (f"{FIT} --goal ten", "10%"),
        (f"{FIT} --family tre", "'tree'"),
        (f"{FIT} --test-share 120%", "share"),
        (f"{FIT} --model no.such:Model", "could not be imported"),
        (f"{FIT} --out customers.csv", "not a folder"),
        (f"{FIT} --costs nowhere.csv", "nowhere.csv"),
        ("prove", "--predictions"),
        ("prove run", "no run folder"),
        ("prove . --goal 10%", "not a whole errscope run"),
        ("prove run --loss balanced", "`fit`"),
        ("predict run customers.csv", "no run folder"),
        ("plan --goal 10% --expect 12%", "goal"),
        ("leaderboard customers.csv", "--test-size"),
        ("bayes header.csv", "header.csv"),
        ("fitt", "fit"),
    ],
)
def test_one_line_names_the_cause(errscope, customers, line, says):
    table = customers(60)
    table.write_csv("customers.csv")
    table.filter(churn="No").write_csv("one-class.csv")
    table.head(0).write_csv("header.csv")
    Path("empty.csv").touch()

    answer = errscope(line)
    assert (answer.code, answer.out, answer.err.count("\n")) == (2, "", 1)
    assert says in answer.err
    assert not [path for path in Path().iterdir() if path.is_dir()]


def test_files_of_others_are_never_replaced(errscope, customers):
    customers(60).write_csv("customers.csv")
    Path("report.html").write_text("my thesis")
    assert errscope(f"{FIT} --out .").code == 2
    assert Path("report.html").read_text() == "my thesis"

    errscope(f"{FIT} --quick --family tree")
    before = Path("customers.csv").read_text()
    assert errscope("predict run customers.csv --out customers.csv").code == 2
    assert Path("customers.csv").read_text() == before


def test_a_certificate_never_replaces_its_predictions(errscope):
    text = "label,prediction\n" + "a,a\nb,b\n" * 50
    Path("scored.csv").write_text(text)
    assert errscope("prove --predictions scored.csv --goal 10% --out ./scored.csv").code == 2
    assert Path("scored.csv").read_text() == text

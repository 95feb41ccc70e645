"""A default `errscope fit` on each published table, start-up and report included."""

import json

from benchmarks.harness import Bench, show, show_header
from benchmarks.processes import new_desk
from benchmarks.shapes import Shape

TARGETS = {
    "iris.csv": "5",
    "glass.data": "11",
    "ecoli.data": "9",
    "penguins.csv": "species",
    "vote.arff": "Class",
    "Raisin_Dataset.xlsx": "Class",
    "vowel-context.data": "14",
    "credit-g.arff": "class",
    "bank.csv": "y",
    "spambase.data": "58",
    "winequality-white.csv": "quality",
    "Telco-Customer-Churn.csv": "Churn",
    "agaricus-lepiota.data": "1",
    "occupancy_datatraining.txt": "Occupancy",
    "occupancy_datatest2.txt": "Occupancy",
    "mammography.csv": "7",
    "adult.test": "15",
    "letter-recognition.data": "1",
    "adult.data": "15",
    "mnist_5k.csv.gz": "785",
}
_SIMULATED = "5000x20.csv"


def run(bench: Bench) -> None:
    show_header("table", "rows × columns", "chosen", "error", "floor", "verdict", "time, memory")
    for name, target in {_SIMULATED: "y", **TARGETS}.items():
        if not bench.wants(name):
            continue
        with new_desk() as desk:
            path = bench.data.resolve() / "tables" / name
            if name == _SIMULATED:
                Shape(5_000, 20).table().write_csv(path := desk.folder / name)
            finished = desk.errscope("fit", path, "--target", target, "--json")
        found = json.loads(finished.output)
        error, parts = found["chosen"]["error"], filter(None, found["parts"].values())
        bench.check(abs(sum(parts) - error) < 1e-9, f"{name}: the parts do not sum to the error")
        size = f"{found['rows']['read']:,} × {len(found['columns'])}"
        figures = f"{error:.1%}", f"{found['floor']['estimate']:.1%}"
        show(name, size, found["chosen"]["family"], *figures, found["verdict"], finished)

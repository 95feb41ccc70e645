"""Each command on fresh shapes: wall time from start to exit, and peak memory."""

import json

from benchmarks.harness import Bench, show, show_header
from benchmarks.processes import new_desk
from benchmarks.shapes import SHAPES

_FIT = "fit table.csv --target y --goal 30%"
_COMMANDS = {
    "inspect": "inspect table.csv --target y",
    "fit --quick --family tree": f"{_FIT} --quick --family tree",
    "fit": f"{_FIT} --json",
    "prove": "prove run",
    "predict": "predict run table.csv --out predictions.csv",
}


def run(bench: Bench) -> None:
    show_header("shape", *_COMMANDS)
    for name, shape in SHAPES.items():
        if bench.wants(name):
            with new_desk() as desk:
                shape.table().write_csv(desk.folder / "table.csv")
                runs = {title: desk.errscope(*line.split()) for title, line in _COMMANDS.items()}
            fitted = json.loads(runs["fit"].output)
            bench.check(fitted["verdict"] is not None, f"{name}: the fit gave no verdict")
            show(name, *runs.values())

"""Each command on fresh shapes, beside its nearest peer: time from start to exit, and memory."""

import json
from functools import partial

from benchmarks.harness import Bench
from benchmarks.processes import Finished, new_desk
from benchmarks.shapes import SHAPES, show_by_shape

_FIT = "-m errscope fit table.csv --target y --goal 30%"
_COMMANDS = {
    "inspect": "-m errscope inspect table.csv --target y",
    "peer: pandas, read and describe": "-c __import__('pandas').read_csv('table.csv').describe()",
    "fit --quick --family tree": f"{_FIT} --quick --family tree",
    "fit": f"{_FIT} --json",
    "floor": "-m errscope floor table.csv --target y",
    "predict": "-m errscope predict run table.csv --out predictions.csv",
    "prove": "-m errscope prove run",
    "ledger": "-m errscope ledger",
}


def run(bench: Bench) -> None:
    _measure(bench, "10000x20")  # compiles the kernels; start-up has a case of its own
    show_by_shape(bench, _COMMANDS, partial(_measure, bench))


def _measure(bench: Bench, shape: str) -> list[Finished]:
    with new_desk() as desk:
        SHAPES[shape].table().write_csv(desk.folder / "table.csv")
        runs = {title: desk.python(*line.split()) for title, line in _COMMANDS.items()}
    verdict = json.loads(runs["fit"].output)["verdict"]
    bench.check(verdict is not None, f"{shape}: the fit gave no verdict")
    return list(runs.values())

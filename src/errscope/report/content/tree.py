"""The chosen tree, in few enough words to draw. Its exports hold the exact rules."""

from collections.abc import Collection

from errscope.models.tree.nodes import Node, Test
from errscope.report.blocks import Block, Branch, Say
from errscope.report.wording import counted, listed
from errscope.study.findings import Findings
from errscope.tables.columns import as_text

_MOST_LEVELS = 6


def tree_blocks(found: Findings) -> list[Block]:
    if not (nodes := found.tree):
        return []
    complete = {column.name for column in found.table.columns if not column.missing}

    def branch(node: Node, condition: str) -> Branch:
        answer, rows = as_text(node.prediction), sum(node.counts)
        code = found.classes.index(answer)
        note = counted(round(rows), "row")
        children = []
        if node.test and node.left is not None and node.right is not None:
            conditions = _conditions(node.test, complete)
            sides = zip((node.left, node.right), conditions, strict=True)
            children = [branch(nodes[at], condition) for at, condition in sides]
        elif node.leaves > 1:
            note += f", {node.leaves:,} leaves"
        return Branch(condition, answer, code, node.counts[code] / (rows or 1), note, children)

    about = f"The chosen tree has {counted(nodes[0].leaves, 'leaf', 'leaves')}."
    if any(node.test is None and node.leaves > 1 for node in nodes):
        about += f" Its top {max(node.depth for node in nodes)} levels are drawn."
    about += " Each box names its class, and that class's share of the training rows there."
    return [Say(about), branch(nodes[0], "all rows")]


def _conditions(test: Test, complete: Collection[str]) -> list[str]:
    """For the left and the right. Missing cells are mentioned only for a column that has some."""
    name = test.column
    if test.kind == "present":
        return [f"{name} is present", f"{name} is missing"]
    if test.kind == "one of":
        return [f"{name} is {listed(test.levels, _MOST_LEVELS, 'or')}", f"any other {name}"]
    threshold = "−∞" if test.threshold is None else f"{test.threshold:.15g}"
    conditions = [f"{name} ≤ {threshold}", f"{name} > {threshold}"]
    if name not in complete:
        conditions[0 if test.missing_left else 1] += " or missing"
    return conditions

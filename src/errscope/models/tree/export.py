"""A tree to take away: as rules to read, as SQL, and as Python that needs nothing installed.

Each follows the tree exactly. Thresholds are written with every digit that they need, and names,
levels and classes are always quoted, so that no text of the user's can become code.
"""

import keyword
import math
import sys
from collections.abc import Iterator, Sequence

from errscope.errors import InputError
from errscope.models.tree.model import TreeModel
from errscope.models.tree.nodes import Label, Node, Test
from errscope.models.tree.rules import Classes, describe
from errscope.tables.dataset import Feature

_INDENT = "    "

_PYTHON_HEAD = '''\
def {name}(row):
    """The class of one row: a mapping from column names to cells. None and NaN are missing."""

    def number(column):
        cell = row[column]
        return float("nan") if is_missing(cell) or not str(cell).strip() else float(cell)

    def level(column):
        cell = row[column]
        if is_missing(cell):
            return None
        if isinstance(cell, str):
            return cell
        if str(cell) in ("True", "False"):
            return str(cell).lower()
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)

    def is_missing(cell):
        return cell is None or str(cell == cell) != "True"

'''


def to_rules(model: TreeModel, features: Sequence[Feature], classes: Classes) -> str:
    """One line for each branch, indented by depth. A leaf shows its class and its training rows."""
    nodes = describe(model, features, classes)
    lines, waiting = [], [(nodes[0], "always")]
    while waiting:
        node, condition = waiting.pop()
        line = _INDENT * max(node.depth - 1, 0) + condition
        if node.test is None:
            total = math.fsum(node.counts)
            size = f"{total:,.0f}" if total.is_integer() else f"{total:.4g}"
            lines.append(f"{line} → {_shown(node.prediction)} (n = {size})")
            continue
        if node.depth:
            lines.append(f"{line}:")
        left, right = _children(nodes, node)
        waiting += [
            (right, condition_text(node.test, False)),
            (left, condition_text(node.test, True)),
        ]
    return "\n".join(lines)


def condition_text(test: Test, holds: bool) -> str:
    """In words, the rows that go left (`holds`) or right."""
    column = _shown(test.column)
    if test.kind == "present":
        return f"{column} is {'present' if holds else 'missing'}"
    if test.kind == "one of":
        levels = ", ".join(map(_shown, test.levels))
        levels = levels if len(test.levels) == 1 else f"in {{{levels}}}"
        return f"{column} is {levels}" if holds else f"{column} is not {levels}, or is missing"
    threshold = "-inf" if test.threshold is None else repr(test.threshold).removesuffix(".0")
    or_missing = " or missing" if holds == test.missing_left else ""
    return f"{column} {'<=' if holds else '>'} {threshold}{or_missing}"


def _shown(value: Label) -> str:
    text = str(value)
    is_plain = text and text.isprintable() and text == text.strip() and not set(text) & set(",{}'")
    return text if is_plain else repr(text)


def to_sql(model: TreeModel, features: Sequence[Feature], classes: Classes) -> str:
    """A CASE expression, for numbers in numeric columns, levels in text and missing as NULL."""
    nodes = describe(model, features, classes)

    def expression(top: Node, indent: str) -> str:
        if top.test is None:
            return _sql_value(top.prediction)
        lines, inner = ["CASE"], indent + _INDENT
        for test, holds, branch in _peel(nodes, top):
            opening = "ELSE" if test is None else f"WHEN {_sql_condition(test, holds)} THEN"
            lines.append(f"{inner}{opening} {expression(branch, inner)}")
        return "\n".join([*lines, f"{indent}END"])

    return expression(nodes[0], "")


def _sql_condition(test: Test, holds: bool) -> str:
    column = _quoted(test.column, '"')
    if test.kind == "present":
        return f"{column} IS {'NOT NULL' if holds else 'NULL'}"
    if test.kind == "one of":
        comparison = f"{'IN' if holds else 'NOT IN'} ({', '.join(map(_sql_value, test.levels))})"
    elif test.kind == "lowest":  # SQL has no portable way to write infinity
        comparison = f"{'<' if holds else '>='} {-sys.float_info.max!r}"
    else:
        comparison = f"{'<=' if holds else '>'} {test.threshold!r}"
    or_null = f" OR {column} IS NULL" if holds == test.missing_left else ""
    return f"{column} {comparison}{or_null}"


def _sql_value(value: Label) -> str:
    return _quoted(value, "'") if isinstance(value, str) else repr(value).upper()


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the null character in {text!r}; remove it and refit.")
    return quote + text.replace(quote, 2 * quote) + quote


def to_python(
    model: TreeModel, features: Sequence[Feature], classes: Classes, name: str = "predict"
) -> str:
    """The source of a function from one row to its class."""
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot name a Python function; use letters and underscores.")
    nodes = describe(model, features, classes)

    def statements(top: Node, indent: str) -> Iterator[str]:
        for test, holds, branch in _peel(nodes, top):
            if test is None:
                yield f"{indent}return {branch.prediction!r}"
            else:
                yield f"{indent}if {_python_condition(test, holds)}:"
                yield from statements(branch, indent + _INDENT)

    return _PYTHON_HEAD.format(name=name) + "\n".join(statements(nodes[0], _INDENT)) + "\n"


def _python_condition(test: Test, holds: bool) -> str:
    if test.kind == "one of":
        levels = ", ".join(map(repr, test.levels))
        return f"level({test.column!r}) {'in' if holds else 'not in'} {{{levels}}}"
    infinity = math.inf if test.kind == "present" else -math.inf
    threshold = f'float("{infinity}")' if test.threshold is None else repr(test.threshold)
    # Comparisons with NaN are false, so the side that takes missing cells is written with "not".
    comparison = f"number({test.column!r}) {'>' if test.missing_left else '<='} {threshold}"
    return f"not {comparison}" if holds == test.missing_left else comparison


def _children(nodes: Sequence[Node], node: Node) -> tuple[Node, Node]:
    assert node.left is not None and node.right is not None
    return nodes[node.left], nodes[node.right]


def _peel(nodes: Sequence[Node], node: Node) -> Iterator[tuple[Test | None, bool, Node]]:
    """Down the larger sides: each test with its smaller side's outcome and node; then the leaf.

    Databases and Python both limit nesting, so exports do not nest the larger side of a split. The
    smaller has at most half the leaves, which keeps even a tree of a million leaves to 20 levels.
    """
    while node.test is not None:
        left, right = _children(nodes, node)
        holds = left.leaves <= right.leaves
        yield node.test, holds, left if holds else right
        node = right if holds else left
    yield None, True, node

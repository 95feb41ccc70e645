"""A view as lines of text. Nothing in it is ever read as markup or as an escape code."""

import io
import re
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from errscope.report.blocks import Block, Code, Facts, Say, Steps, Table, View
from errscope.report.charts import Bars, Stack
from errscope.report.wording import visible

WIDTH = 80

_GAP = "  "
_STYLES = {
    None: "bold",
    "good": "bold green",
    "warning": "bold yellow",
    "bad": "bold red",
    "quiet": "dim",
}
_WORD = r"""(?:'[^']*'|"[^"]*"|\S)+"""
_ARGUMENT = re.compile(rf"--[\w-]+ (?!-){_WORD}|{_WORD}")  # an option stays beside its value


def render(view: View, width: int = WIDTH, colored: bool = False) -> str:
    written = io.StringIO()
    console = Console(
        file=written,
        width=width,
        height=25,  # given both sizes, rich does not ask the terminal
        color_system="standard" if colored else None,
        force_terminal=colored,
        force_jupyter=False,
        legacy_windows=False,
    )
    for section in view.sections if view.screen is None else view.screen:
        pieces = [piece for block in section.blocks for piece in _pieces(block, console)]
        for piece in pieces:
            console.print(piece, soft_wrap=isinstance(piece, Text))
        if pieces:
            console.print()
    return "\n".join(line.rstrip() for line in written.getvalue().rstrip().split("\n"))


def _pieces(block: Block, console: Console) -> Iterator[RenderableType]:
    """What only a page can draw gives no pieces."""
    match block:
        case Say():
            yield from _sentence(block, console)
        case Code():
            yield from _code(block, console.width, "  ")
        case Steps():
            for number, step in enumerate(block.steps, 1):
                yield from _sentence(step.say, console, f"{'Next:' * (number == 1):5} {number}. ")
                if step.code:
                    yield from _code(step.code, console.width, " " * len("Next: 1. "))
        case Table():
            yield _table(block, console)
        case Facts():
            yield _table(Table((), "<<", list(block.entries.items())), console)
        case Bars():
            rows = [(bar.label, bar.figure, bar.note) for bar in block.bars]
            head = (block.title, f"{block.basis} {block.unit.name}", "")
            yield _table(Table(head, "<><", rows), console)
        case Stack():
            yield from _parts(block, console.width)


def _sentence(say: Say, console: Console, bullet: str = "") -> Iterator[Text]:
    text = Text(visible(say.text))
    if say.lead:
        style = "bold green" if say.basis == "proved" and not say.tone else _STYLES[say.tone]
        text = Text.assemble((visible(say.lead), style), " ", text)
    hanging = " " * (len(bullet) or 2)
    first = text.wrap(console, console.width - len(bullet))[0]
    yield Text.assemble(bullet, first)
    if rest := text.plain[len(first) :].lstrip():
        for line in text[-len(rest) :].wrap(console, console.width - len(hanging)):
            yield Text.assemble(hanging, line)


def _code(code: Code, width: int, indent: str) -> Iterator[Text]:
    """A long command is continued with backslashes, so that it still runs when pasted."""
    lines = code.text.splitlines()
    if code.shell and len(indent + code.text) > width:
        first, *arguments = _ARGUMENT.findall(code.text)
        lines = [first]
        for argument in arguments:
            if len(f"{indent}{lines[-1]} {argument} \\") > width:
                lines[-1] += " \\"
                lines.append(f"  {argument}")
            else:
                lines[-1] += f" {argument}"
    for line in lines:
        yield Text.assemble(indent, (visible(line), "cyan"))


def _parts(stack: Stack, width: int) -> Iterator[Text]:
    like = sum(part.value or 0 for part in stack.parts)
    line = Text()
    for part in stack.parts:
        figure = part.figure if part.value is None else stack.unit.number(part.value, like)
        entry = Text(f"{part.label} {figure}", "bold" if part.marked else "")
        if line and len(line) + 3 + len(entry) > width:
            yield line
            line = Text()
        line = Text.assemble(line, "   " if line else "  ", entry)
    yield line


def _table(table: Table, console: Console) -> Segments:
    """Laid out here, since rich's own tables take seconds for thousands of rows."""
    styled = [(table.head, "dim")] if table.head else []
    styled += [(row, "bold" if at == table.marked else "") for at, row in enumerate(table.rows)]
    rows = [[visible(cell) for cell in row] for row, _ in styled]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    widths = _narrowed(widths, console.width - len(_GAP) * len(widths))
    segments = []
    for row, (_, style) in zip(rows, styled, strict=True):
        cells = [_folded(cell, width, console) for cell, width in zip(row, widths, strict=True)]
        for parts in zip_longest(*cells, fillvalue=""):
            line = _GAP.join(map(_padded, parts, widths, table.align)).rstrip()
            segments += [Segment(_GAP + line, Style.parse(style)), Segment.line()]
    return Segments(segments)


def _narrowed(widths: list[int], room: int) -> list[int]:
    """The widest columns give way."""
    caps = range(room, 2, -1)  # some characters are two cells wide
    cap = next((cap for cap in caps if sum(min(width, cap) for width in widths) <= room), 2)
    return [min(width, cap) for width in widths]


def _folded(cell: str, width: int, console: Console) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [line.plain.rstrip() for line in Text(cell).wrap(console, width, overflow="fold")]


def _padded(text: str, width: int, align: str) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if align == ">" else text + padding

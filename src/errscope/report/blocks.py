"""What a screen or a page is made of. All text is plain: whoever draws it escapes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from errscope.report.charts import Basis, Chart, Lines

Tone = Literal["good", "warning", "bad", "quiet"]
Columns: TypeAlias = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Say:
    """A sentence or two. `lead` comes first and stands out, in the color of `tone`."""

    text: str
    lead: str = ""
    basis: Basis | None = None
    tone: Tone | None = None


@dataclass(frozen=True)
class Code:
    """Something to copy: a command line, or Python."""

    text: str
    shell: bool = True


@dataclass(frozen=True)
class Step:
    say: Say
    code: Code | None = None


@dataclass(frozen=True)
class Steps:
    """What to do next, best first."""

    steps: Sequence[Step]


@dataclass(frozen=True)
class Table:
    """`align` has "<" or ">" for each column. `marked` is the position of a row to highlight."""

    head: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]
    marked: int | None = None


@dataclass(frozen=True)
class Facts:
    """Names and their values."""

    entries: Mapping[str, str]


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str | None
    note: str
    basis: Basis


@dataclass(frozen=True)
class Tiles:
    """The few figures that a page shows large, and what they are all figures of."""

    measure: str
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Gallery:
    """Small charts, side by side on a page, under the legend of the first."""

    charts: Sequence[Lines]


@dataclass(frozen=True)
class Branch:
    """A box of a drawn tree: `share` of its rows are of the class `answer`, number `code`."""

    condition: str
    answer: str
    code: int
    share: float
    note: str
    children: Sequence["Branch"]


@dataclass(frozen=True)
class Folded:
    """Detail that a page shows on request, and a terminal leaves out."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Say | Code | Steps | Table | Facts | Tiles | Gallery | Branch | Folded | Chart


@dataclass(frozen=True)
class Section:
    """A terminal shows no titles, only a blank line between sections."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class View:
    """Every form of one result. `screen` is for a result whose sections would flood a terminal."""

    title: str
    sections: Sequence[Section]
    chart: Chart
    columns: Columns
    screen: Sequence[Section] | None = None
    subtitle: str = ""


def untitled(*groups: Sequence[Block]) -> list[Section]:
    return [Section("", blocks) for blocks in groups if blocks]


def remarks(notes: Iterable[str]) -> list[Say]:
    return [Say(note, "Note:", tone="quiet") for note in dict.fromkeys(notes)]


def columns_of(items: Sequence[Any], *fields: str) -> dict[str, list[Any]]:
    return {field: [getattr(item, field) for item in items] for field in fields}

"""Figures and names, as people read them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from errscope.results import Estimate

# Characters that would steer a terminal, or reverse the text that follows them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Unit:
    """How the figures of one loss are written: as percentages, or as they are."""

    name: str
    percent: bool = True

    @classmethod
    def of(cls, loss: str) -> "Unit":
        return {"balanced": cls("balanced error"), "costs": cls("mean cost", False)}.get(
            loss, ERROR
        )

    @property
    def sign(self) -> str:
        return "%" if self.percent else ""

    def number(self, value: float, like: float | None = None) -> str:
        """Without a sign, and with as many decimals as `like` needs."""
        decimals = self._decimals(value if like is None else like)
        return f"{self._scaled(value):z,.{decimals}f}"

    def level(self, value: float | None) -> str:
        return "–" if value is None else self.number(value) + self.sign

    def given(self, value: float) -> str:
        """A figure that someone chose, such as a goal: "10%"."""
        return f"{self._scaled(value):z,.10g}{self.sign}"

    def span(self, low: float, high: float, like: float | None = None) -> str:
        like = max(abs(low), abs(high)) if like is None else like
        start, end = self.number(low, like), self.number(high, like)
        return f"{start}{' to ' if start.startswith('-') else '–'}{end}"

    def ranged(self, figure: Estimate) -> str:
        """An error: "21.0% (19.9–22.1)"."""
        return self._with_range(figure, self.sign)

    def gap(self, value: float) -> str:
        return self.number(value) + self._points

    def ranged_gap(self, figure: Estimate, like: float | None = None) -> str:
        """A difference of errors: "1.4 points (0.7–2.1)"."""
        return self._with_range(figure, self._points, like)

    def rounded_to_sum(self, parts: Sequence[float], total: float) -> list[float]:
        """The parts, each rounded up or down so that as written they sum to the total."""
        place = 10.0 ** -self._decimals(total) / self._scaled(1)
        units = [math.floor(part / place + 1e-9) for part in parts]
        spare = round(float(self.number(total).replace(",", "")) / self._scaled(place)) - sum(units)
        for at in sorted(range(len(parts)), key=lambda at: units[at] - parts[at] / place)[:spare]:
            units[at] += 1
        return [count * place for count in units]

    def at_most(self, bound: float) -> str:
        """Rounded up, so that what is shown is still proved."""
        return self._outward(bound, ROUND_CEILING)

    def at_least(self, bound: float) -> str:
        return self._outward(bound, ROUND_FLOOR)

    @property
    def _points(self) -> str:
        return " points" if self.percent else ""

    def _scaled(self, value: float) -> float:
        return 100 * value if self.percent else value

    def _decimals(self, value: float) -> int:
        size = abs(self._scaled(value))
        if size < 1e-9:
            return 1
        magnitude = math.floor(math.log10(size))
        return min(max(1, -magnitude), 4) if self.percent else min(max(0, 2 - magnitude), 9)

    def _with_range(self, figure: Estimate, suffix: str, like: float | None = None) -> str:
        like = max(abs(figure.low), abs(figure.high)) if like is None else like
        span = self.span(figure.low, figure.high, like)
        return f"{self.number(figure.estimate, like)}{suffix} ({span})"

    def _outward(self, bound: float, rounding: str) -> str:
        last_place = Decimal(10) ** -(self._decimals(bound) + 1)
        shown = Decimal(f"{self._scaled(bound):.12g}").quantize(last_place, rounding)
        return f"{shown:,f}{self.sign}"


ERROR = Unit("error")
SHARE = Unit("share")
ROWS = Unit("rows", percent=False)


def chance(probability: float) -> str:
    """An estimated chance, which is never shown as certain."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 5, word: str = "and") -> str:
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(name: str) -> str:
    return f'"{name}"'


def visible(text: str) -> str:
    """The text, with each control character spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)

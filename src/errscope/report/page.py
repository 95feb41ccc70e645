"""A view as HTML. Charts are drawn in percentages, so they fit any width and text stays text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import jinja2
from markupsafe import Markup

from errscope.report.blocks import View
from errscope.report.wording import visible


def page(view: View) -> str:
    return _render("page.html", view)


def fragment(view: View) -> str:
    return _render("fragment.html", view)


def _render(template: str, view: View) -> str:
    filled = [section for section in view.sections if section.blocks]
    return _environment().get_template(template).render(view=replace(view, sections=filled))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("errscope.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(kind=_kind, scale=_scale)
    return environment


def _shown(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return visible(str(value)) if is_text else value


def _kind(block: object) -> str:
    return type(block).__name__


def _scale(
    values: Sequence[float], start: float = 0, end: float = 100, logarithmic: bool = False
) -> Callable[[float], float]:
    """Places the least of the values at `start` and the greatest at `end`."""
    spread: Callable[[float], float] = math.log if logarithmic else float
    low, high = spread(min(values, default=1)), spread(max(values, default=1))
    if high == low:
        return lambda _: (start + end) / 2
    return lambda value: round(start + (end - start) * (spread(value) - low) / (high - low), 2)

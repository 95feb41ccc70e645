"""Results on standard output."""

import os
import shutil
import sys
from typing import TextIO

from errscope.report.text import WIDTH, render
from errscope.report.views import view_of
from errscope.results import Result

_NARROWEST, _WIDEST = 40, 100


def show(result: Result) -> None:
    """Print a result: fitted to the window and in color on a terminal, and plain when piped."""
    stream = sys.stdout
    width = shutil.get_terminal_size().columns if stream.isatty() else WIDTH
    text = render(view_of(result), min(max(width, _NARROWEST), _WIDEST), _takes_color(stream))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), file=stream)


def _takes_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

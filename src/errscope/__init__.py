"""Which model? Where does its error come from? What next? What can I promise?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that starting up never pays for a library that is not needed.
_HOMES = {
    "InputError": "errors",
}
_PACKAGES = ("bounds", "distributions")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

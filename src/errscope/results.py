"""What every result shares: a figure with a range, and ways to display itself."""

from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Estimate:
    """An estimated figure and its range. Proved figures are plain bounds; None is not measured."""

    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"Estimate({self.estimate:.4f}, low={self.low:.4f}, high={self.high:.4f})"


class Result:
    """Base of the frozen dataclasses that the public functions return."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result's main figure, on `ax` if given."""
        return cast("Axes", _views().plot(self, ax))

    def to_frame(self) -> "pl.DataFrame":
        """The result's main table."""
        return cast("pl.DataFrame", _views().to_frame(self))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON's values. A fitted model that it holds is left out."""
        import msgspec

        plain = {name: value for name, value in vars(self).items() if not _is_model(value)}
        return dict(msgspec.to_builtins(plain))

    def to_html(self) -> str:
        """A whole page that needs no network and no JavaScript."""
        return cast(str, _views().to_page(self))

    def __str__(self) -> str:
        return cast(str, _views().to_text(self))

    def _repr_html_(self) -> str:
        return cast(str, _views().to_fragment(self))


def _is_model(value: object) -> bool:
    return hasattr(value, "predict")


def _views() -> ModuleType:
    from errscope.report import views

    return views

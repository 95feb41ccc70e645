"""Encoded rows as a standardized matrix without gaps, by steps learned from training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errscope.arrays import Array, Floats, Ints
from errscope.models.family import SavedModel
from errscope.models.screening import ample_rows, centres_and_scales, screen
from errscope.tables.dataset import Dataset

# What an output column holds, where it is not the indicator of the level with that position.
NUMBER, IS_MISSING = -1, -2

_MAX_WIDTH = 1000
_MAX_LEVELS = 100
_CHUNK_CELLS = 100_000  # temporaries stay in the cache
_FURTHEST = 1e6  # standard deviations; keeps every later product finite


@dataclass(frozen=True, eq=False)
class Preparation:
    """Output column j is made from feature `sources[j]` as `roles[j]` says.

    A number is centred and scaled, and is zero (its mean) where missing. A level that was rare or
    absent in training has no indicator, so all of its category's indicators are zero.
    """

    sources: Ints
    roles: Ints
    centres: Floats
    scales: Floats

    @classmethod
    def learn(cls, data: Dataset, rows: Ints, fill: bool = False) -> Self:
        """Of a very wide table the weakest features go; with `fill`, no more than must."""
        level_counts, columns = data.inputs.level_counts, screen(data, rows, _MAX_WIDTH, fill)
        values = data.inputs.values[np.ix_(ample_rows(data, rows), columns)]
        missing = np.isnan(values)
        centres, scales = centres_and_scales(values, ~np.isfinite(values))
        varies = (level_counts[columns] == 0) & (scales > 0)
        has_gaps = missing.any(axis=0) & ~missing.all(axis=0)
        sources = [columns[varies], columns[has_gaps]]
        roles = [np.full(varies.sum(), NUMBER), np.full(has_gaps.sum(), IS_MISSING)]
        categories = np.flatnonzero(level_counts[columns])
        room = _MAX_WIDTH - varies.sum()
        for at in categories:
            limit = int(np.clip(room // len(categories), 4, _MAX_LEVELS))
            roles.append(_common_levels(values[~missing[:, at], at], limit))
            sources.append(np.full(len(roles[-1]), columns[at]))
        return cls(
            np.concatenate(sources).astype(np.int32),
            np.concatenate(roles).astype(np.int32),
            centres[varies],
            scales[varies],
        )

    @property
    def width(self) -> int:
        return len(self.sources)

    def apply(self, values: Floats, rows: Ints | None = None) -> Floats:
        """The float32 matrix of `rows` (default: all), made without a float64 copy of them."""
        prepared = np.empty((len(values if rows is None else rows), self.width), np.float32)
        numbers = len(self.centres)
        indicated = self.roles[numbers:]
        step = max(_CHUNK_CELLS // max(self.width, 1), 16)
        for start in range(0, len(prepared), step):
            chunk = slice(start, start + step)
            cells = values[chunk if rows is None else rows[chunk]][:, self.sources]
            with np.errstate(over="ignore"):
                scaled = (cells[:, :numbers] - self.centres) / self.scales
            scaled[np.isnan(scaled)] = 0
            prepared[chunk, :numbers] = scaled.clip(-_FURTHEST, _FURTHEST, out=scaled)
            rest = cells[:, numbers:]
            prepared[chunk, numbers:] = np.where(
                indicated == IS_MISSING, np.isnan(rest), rest == indicated
            )
        return prepared

    def save(self) -> dict[str, Array]:
        return {f"preparation_{name}": array for name, array in vars(self).items()}

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        sources = saved.array("preparation_sources", np.int32, None)
        roles = saved.array("preparation_roles", np.int32, len(sources))
        numbers = int(np.count_nonzero(roles == NUMBER))
        centres = saved.array("preparation_centres", np.float64, numbers)
        scales = saved.array("preparation_scales", np.float64, numbers)
        if (sources < 0).any() or (scales <= 0).any() or (roles[:numbers] != NUMBER).any():
            raise ValueError("its preparation of the columns is malformed")
        return cls(sources, roles, centres, scales)


def _common_levels(levels: Floats, limit: int) -> Ints:
    counts = np.bincount(levels.astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(commonest[counts[commonest] > 0])

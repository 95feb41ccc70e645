"""Encoded rows as a standardized matrix without gaps, by steps learned from training rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errscope.arrays import Array, Floats, Ints, own_generator
from errscope.models.family import SavedModel
from errscope.tables.dataset import Dataset

# What an output column holds, where it is not the indicator of the level with that position.
NUMBER, IS_MISSING = -1, -2

_MAX_LEVELS = 100
_SAMPLE_CELLS = 8_000_000  # means and spreads gain nothing from more
_CHUNK_CELLS = 100_000  # temporaries stay in the cache
_EVIDENT = 7.0  # a strength that one idle number in a thousand reaches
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
    def learn(
        cls, data: Dataset, rows: Ints, columns: Ints | None = None, max_width: int = 1000
    ) -> Self:
        """From `columns` (default: all). Beyond `max_width` outputs, the weakest features go."""
        level_counts = data.inputs.level_counts
        if columns is None:
            columns = screen(data, rows, max_width)
        values = data.inputs.values[np.ix_(ample_rows(data, rows), columns)]
        missing = np.isnan(values)
        centres, scales = _centres_and_scales(values, ~np.isfinite(values))
        varies = (level_counts[columns] == 0) & (scales > 0)
        has_gaps = missing.any(axis=0) & ~missing.all(axis=0)
        sources = [columns[varies], columns[has_gaps]]
        roles = [np.full(varies.sum(), NUMBER), np.full(has_gaps.sum(), IS_MISSING)]
        categories = np.flatnonzero(level_counts[columns])
        room = max_width - varies.sum()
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
    def load(cls, arrays: dict[str, Array]) -> Self:
        saved = SavedModel({}, arrays)
        sources = saved.array("preparation_sources", np.int32, None)
        roles = saved.array("preparation_roles", np.int32, len(sources))
        numbers = int(np.count_nonzero(roles == NUMBER))
        centres = saved.array("preparation_centres", np.float64, numbers)
        scales = saved.array("preparation_scales", np.float64, numbers)
        if (sources < 0).any() or (scales <= 0).any() or (roles[:numbers] != NUMBER).any():
            raise ValueError("its preparation of the columns is malformed")
        return cls(sources, roles, centres, scales)


def screen(data: Dataset, rows: Ints, keep: int) -> Ints:
    """At most `keep` features, those that say most about the label alone, in ascending order."""
    level_counts = data.inputs.level_counts
    if len(level_counts) <= keep:
        return np.arange(len(level_counts))
    rows = ample_rows(data, rows)
    labels, step = data.labels[rows], max(_CHUNK_CELLS // len(rows), 16)
    members = (labels == np.unique(labels)[:, None]).astype(float)
    blocks = (slice(start, start + step) for start in range(0, len(level_counts), step))
    strengths = [_strengths(data.inputs.values[rows, b], level_counts[b], members) for b in blocks]
    strength = np.concatenate(strengths)
    # Those at chance level mostly add noise. They are kept for a feature that matters in a way that
    # this test cannot see, which in a wider table is less likely to be among them.
    worthwhile = max(10 * np.count_nonzero(strength > _EVIDENT), keep**2 // len(strength), 100)
    return np.sort(np.argsort(-strength, kind="stable")[: min(keep, worthwhile)])


def spread_over(rows: Ints, count: int) -> Ints:
    """At most `count` of the rows, drawn the same way every time, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(own_generator(0).choice(len(rows), count, replace=False))]


def ample_rows(data: Dataset, rows: Ints) -> Ints:
    """Enough of `rows` to describe each column by."""
    return spread_over(rows, max(_SAMPLE_CELLS // max(len(data.inputs.features), 1), 2000))


def _strengths(values: Floats, level_counts: Ints, members: Floats) -> Floats:
    """By a number's mean or its gaps, or by a category's levels."""
    missing = ~np.isfinite(values)
    strength = _excess_chi_squared(values, missing, members)
    if len(gaps := np.flatnonzero(missing.any(axis=0))):
        by_gaps = _excess_chi_squared(1.0 * missing[:, gaps], np.array(False), members)
        strength[gaps] = np.maximum(strength[gaps], by_gaps)
    for at in np.flatnonzero(level_counts):
        levels = np.unique(values[:, at], return_inverse=True)[1]
        seen = np.stack([np.bincount(levels, member) for member in members])
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(values)
        freedom = (seen.shape[0] - 1) * (seen.shape[1] - 1)
        strength[at] = _excess(((seen - expected) ** 2 / expected).sum(), freedom)
    return strength


def _centres_and_scales(values: Floats, missing: Array) -> tuple[Floats, Floats]:
    """Means and standard deviations, in units of each column's largest value so none overflows."""
    known = np.where(missing, 0, values)
    units = np.maximum(np.maximum(known.max(axis=0), -known.min(axis=0)), 1e-300)
    known /= units
    counts = np.maximum(len(values) - np.broadcast_to(missing, values.shape).sum(axis=0), 1)
    means = known.sum(axis=0) / counts
    known -= means
    np.copyto(known, 0, where=missing)
    return means * units, np.sqrt(np.einsum("ij,ij->j", known, known) / counts) * units


def _common_levels(levels: Floats, limit: int) -> Ints:
    counts = np.bincount(levels.astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(commonest[counts[commonest] > 0])


def _excess_chi_squared(values: Floats, missing: Array, members: Floats) -> Floats:
    """How far apart the classes' means lie. `members` marks each class's rows."""
    centres, scales = _centres_and_scales(values, missing)
    scaled = values / np.where(scales > 0, scales, np.inf)
    scaled -= centres / np.where(scales > 0, scales, np.inf)
    np.copyto(scaled, 0, where=missing)
    between = ((members @ scaled) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0)
    return _excess(between, len(members) - 1)


def _excess(chi_squared: Floats, freedom: int) -> Floats:
    """In standard deviations above chance, so that numbers and categories compare."""
    excess: Floats = (chi_squared - freedom) / np.sqrt(2 * max(freedom, 1))
    return excess

"""Which features of a wide table say most about the label, judged one at a time."""

import numpy as np

from errscope.arrays import Array, Floats, Ints, spread_over
from errscope.tables.dataset import Dataset

_SAMPLE_CELLS = 8_000_000  # means and spreads gain nothing from more
_BLOCK_CELLS = 100_000  # temporaries stay in the cache
_EVIDENT = 7.0  # a strength that one idle number in a thousand reaches


def screen(data: Dataset, rows: Ints, keep: int, fill: bool = False) -> Ints:
    """The strongest features, in ascending order: at most `keep`, and with `fill` no fewer."""
    level_counts = data.inputs.level_counts
    if len(level_counts) <= keep:
        return np.arange(len(level_counts))
    rows = ample_rows(data, rows)
    labels, step = data.labels[rows], max(_BLOCK_CELLS // len(rows), 16)
    members = (labels == np.unique(labels)[:, None]).astype(float)
    blocks = (slice(start, start + step) for start in range(0, len(level_counts), step))
    strength = np.concatenate(
        [_strengths(data.inputs.values[rows, b], level_counts[b], members) for b in blocks]
    )
    # Those at chance level mostly add noise. They are kept for a feature that matters in a way that
    # this test cannot see, which in a wider table is less likely to be among them.
    worthwhile = max(10 * np.count_nonzero(strength > _EVIDENT), keep**2 // len(strength), 100)
    return np.sort(np.argsort(-strength, kind="stable")[: keep if fill else min(keep, worthwhile)])


def ample_rows(data: Dataset, rows: Ints) -> Ints:
    """Enough of `rows` to describe each column by."""
    return spread_over(rows, max(_SAMPLE_CELLS // max(len(data.inputs.features), 1), 2000))


def centres_and_scales(values: Floats, missing: Array) -> tuple[Floats, Floats]:
    """Means and standard deviations, in units of each column's largest value so none overflows."""
    known = np.where(missing, 0, values)
    units = np.maximum(np.maximum(known.max(axis=0), -known.min(axis=0)), 1e-300)
    known /= units
    counts = np.maximum(len(values) - np.broadcast_to(missing, values.shape).sum(axis=0), 1)
    means = known.sum(axis=0) / counts
    known -= means
    np.copyto(known, 0, where=missing)
    return means * units, np.sqrt(np.einsum("ij,ij->j", known, known) / counts) * units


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


def _excess_chi_squared(values: Floats, missing: Array, members: Floats) -> Floats:
    """How far apart the classes' means lie. `members` marks each class's rows."""
    centres, scales = centres_and_scales(values, missing)
    scaled = values / np.where(scales > 0, scales, np.inf)
    scaled -= centres / np.where(scales > 0, scales, np.inf)
    np.copyto(scaled, 0, where=missing)
    between = ((members @ scaled) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0)
    return _excess(between, len(members) - 1)


def _excess(chi_squared: Floats, freedom: int) -> Floats:
    """In standard deviations above chance, so that numbers and categories compare."""
    excess: Floats = (chi_squared - freedom) / np.sqrt(2 * max(freedom, 1))
    return excess

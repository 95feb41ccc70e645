"""How much evidence rows hold, when some of them share a group or a period."""

import numpy as np

from errscope.arrays import Floats, Ints, own_generator
from errscope.tables.dataset import Dataset

_MOST_BLOCKS = 250  # sums of independent rows resample as the rows do, at a fixed cost
_MOST_PERIODS = 30


def units_of(data: Dataset) -> Ints:
    """For each row, the number of what it must stay with: its group, or only itself."""
    return np.arange(len(data)) if data.groups is None else data.groups


def unit_count(data: Dataset, rows: Ints) -> int:
    """How many different groups, or rows where there are no groups, are among `rows`."""
    return int(np.count_nonzero(np.bincount(units_of(data)[rows])))


def blocks_of(data: Dataset, rows: Ints, rng: np.random.Generator) -> Ints:
    """What is resampled: whole groups, and with times, stretches of time."""
    units = units_of(data)[rows]
    if data.times is None:
        places, most = rng.permutation(units.max() + 1)[units], _MOST_BLOCKS
    else:
        first_times = np.full(units.max() + 1, data.times.max())
        np.minimum.at(first_times, units, data.times[rows])
        places, most = first_times[units], _MOST_PERIODS
    ranks = np.cumsum(np.bincount(places) > 0) - 1
    count = ranks[-1] + 1
    blocks: Ints = ranks[places] * min(most, count) // count
    return blocks


def redundancy(data: Dataset, rows: Ints, values: Floats) -> float:
    """How many rows weigh as one in the mean of `values`, given their groups and periods."""
    clusterings = [units_of(data)[rows]]
    if data.times is not None:
        clusterings.append(blocks_of(data, rows, own_generator(0)))
    centred, effects = values - values.mean(dtype=float), [1.0]
    for clusters in clusterings if centred.any() else ():
        count, sums = np.count_nonzero(np.bincount(clusters)), np.bincount(clusters, centred)
        effects.append(float((sums**2).sum() / (centred**2).sum() * count / max(count - 1, 1)))
    return max(effects)

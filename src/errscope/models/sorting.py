"""A sort for kernels. Numba's own allocates, and takes seconds to compile."""

from errscope.arrays import Array, Ints
from errscope.execution.jit import at, inlined


@inlined
def shell_sort(order: Ints, keys: Array, count: int) -> None:
    """Sort the first `count` of `order`, which are positions in `keys`, by their keys."""
    gap = count
    while gap > 1:
        gap = gap * 3 // 8 | 1
        for place in range(gap, count):
            moving = order[at(place)]
            while place >= gap and keys[at(order[at(place - gap)])] > keys[at(moving)]:
                order[at(place)] = order[at(place - gap)]
                place -= gap
            order[at(place)] = moving

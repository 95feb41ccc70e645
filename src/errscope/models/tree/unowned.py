"""Arrays without reference counts, for kernels that pass many of them from call to call."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import types
from numba.extending import intrinsic

Value = TypeVar("Value")


def _unowned(_: Any, kind: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for position, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(context, builder, member, builder.extract_value(value, position))
            value = builder.insert_value(value, stripped, position)
        return value

    return kind(kind), lambda context, builder, _, values: strip(context, builder, kind, values[0])


# In a kernel: its own arguments, however nested in tuples, minus the atomic counting that numba does
# at each call and slice. Python's references keep them alive until the kernel returns.
unowned = cast(Callable[[Value], Value], intrinsic(_unowned))

"""The one place that knows how kernels are compiled and cached."""

import logging
import sys
from collections.abc import Callable
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types
from numba.extending import intrinsic

from errscope.arrays import Array, Ints

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the GIL kernels run under ordinary threads; numba's own parallel mode is not fork-safe.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A subkernel needs no way in from Python, nor numba's runtime, which only counts references here.
_INNER_OPTIONS = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}

# Kernels cast an index to this, which spares numba's check for a negative one.
at = np.uint64
# Numba would compile a callee once more for a bare constant, or for a narrower integer.
variable = cast(Callable[[int], int], np.int64)


def kernel(function: Function) -> Function:
    """A function that Python calls: compiled on first use, once per install."""
    function.__qualname__ += f"_{_source_digest(function)}"
    try:
        compiled = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        compiled = numba.njit(function, **_OPTIONS)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A function that only kernels call. It compiles faster, but cannot create an array."""
    return cast(Function, numba.njit(function, **_INNER_OPTIONS))


def inlined(function: Function) -> Function:
    """A subkernel for inner loops, which LLVM always merges into its caller."""
    return cast(Function, numba.njit(function, forceinline=True, **_INNER_OPTIONS))


def read_only(array: Array, dtype: type) -> Array:
    """Numba compiles again for each mix of writable and read-only arguments."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _atomic_load(_: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.load_atomic(
            array.data, "monotonic", 4, typ=context.get_value_type(types.int32)
        )

    return types.int32(flag), generate


# In a kernel: whether `threads.stop_flag()` is raised. LLVM would hoist a plain read out of a loop.
is_raised: Callable[[Ints], int] = intrinsic(_atomic_load)


def _source_digest(function: Callable[..., Any]) -> str:
    """A hash of a kernel's file, of those it calls into and of this one. It names the cache files.

    Numba itself watches only the first, and reuses file names after an edit or an upgrade, so that
    a second process can load stale code while the first is writing.
    """
    files = {__file__, function.__code__.co_filename}
    waiting = [function.__module__]
    while waiting:
        for value in list(vars(sys.modules[waiting.pop()]).values()):
            source = getattr(value, "py_func", None) or getattr(value, "_defn", None)
            if source is not None and source.__code__.co_filename not in files:
                files.add(source.__code__.co_filename)
                waiting.append(source.__module__)
    return blake2b(b"".join(sorted(map(_read, files))), digest_size=4).hexdigest()


@cache
def _read(file: str) -> bytes:
    return Path(file).read_bytes()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause the first time that one of our kernels is compiled."""

    def __init__(self) -> None:
        notice = "Compiling the numeric kernels that this needs. That happens once per install."
        self._say_once = cache(partial(logging.getLogger("errscope").warning, notice))

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("errscope."):
            self._say_once()

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

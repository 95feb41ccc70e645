"""Integer vectors for kernels. LLVM maps them to whatever registers the processor has.

A vector takes its element type from the array that it is loaded from, so one kernel serves both
int16 and int32. A *pair* holds twice the lanes: those of the left children, then of the right.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

LANES = 16
PAIR = 2 * LANES

Operation: TypeAlias = Callable[..., Any]


class Vector(types.Type):
    def __init__(self, bits: int, count: int) -> None:
        self.bits, self.count = bits, count
        super().__init__(f"Vector({count} x i{bits})")

    def lowered(self) -> Any:
        return ir.VectorType(ir.IntType(self.bits), self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.lowered())


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.lowered().as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _loader(count: int) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        vector = Vector(array.dtype.bitwidth, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments, vector)
            return builder.load(address, align=vector.bits // 8)

        return vector(array, types.int64), generate

    return intrinsic(load)


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=vector.bits // 8)
        return context.get_dummy_value()

    return types.none(array, types.int64, vector), generate


def _splat(_: Any, like: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(like.lowered(), None)
        first = builder.insert_element(empty, arguments[1], cgutils.int32_t(0))
        return _shuffle(builder, first, empty, [0] * like.count)

    return like(like, types.Integer.from_bitwidth(like.bits)), generate


def _join(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], arguments[1], list(range(PAIR)))

    return Vector(left.bits, PAIR)(left, right), generate


def _widen(_: Any, vector: Any) -> Any:
    wide = Vector(32, vector.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sext(arguments[0], wide.lowered())

    return wide(vector), generate


def _lanewise(emit: Operation) -> Any:
    def apply(_: Any, first: Any, second: Any) -> Any:
        return first(first, second), lambda _, builder, __, arguments: emit(builder, *arguments)

    return intrinsic(apply)


def _choose(comparison: str) -> Any:
    return _lanewise(lambda build, a, b: build.select(build.icmp_signed(comparison, a, b), a, b))


load: Operation = _loader(LANES)  # (array, position in its flat data), unchecked
load_pair: Operation = _loader(PAIR)
store: Operation = intrinsic(_store)  # (array, position, vector)
splat: Operation = intrinsic(_splat)  # (a vector of the wanted type, the number for every lane)
join: Operation = intrinsic(_join)
widen: Operation = intrinsic(_widen)  # to int32
add: Operation = _lanewise(ir.IRBuilder.add)
subtract: Operation = _lanewise(ir.IRBuilder.sub)
masked: Operation = _lanewise(ir.IRBuilder.and_)
larger: Operation = _choose(">")
smaller: Operation = _choose("<")

"""A numba type for LANES numbers side by side, so that scalar-looking code runs as SIMD.

A lane holds a person when fitting, and a posterior draw when tracing. LLVM maps the vectors onto
whatever registers the processor has, which its loop vectoriser does not do reliably for a
recursion. Everything here can be called from compiled code only.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32

DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
WORDS = ir.VectorType(ir.IntType(64), LANES)
FLAGS = ir.VectorType(ir.IntType(1), LANES)
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, name: str, layout: ir.VectorType) -> None:
        super().__init__(name)
        self.layout = layout


lanes_type = Vector("Lanes", DOUBLES)
logs_type = Vector("LogLanes", DOUBLES)  # probabilities held as logarithms: see probability.py
mask_type = Vector("Mask", FLAGS)

register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))


def widen(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    """A vector as it is, or a number copied into every lane."""
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(DOUBLES(ir.Undefined), number, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def define(
    function: Any, operands: list[tuple[Any, ...]], result: types.Type, emit: Callable[..., Any]
) -> None:
    """Teach numba `function` on these operand types, as `emit(builder, *vectors)`."""

    def matches(given: Any, wanted: Any) -> bool:
        return isinstance(given, wanted) if isinstance(wanted, type) else given == wanted

    def typer(first: Any, second: Any = None, third: Any = None) -> Any:
        given = [kind for kind in (first, second, third) if kind is not None]
        known = any(
            len(given) == len(row) and all(map(matches, given, row, strict=True))
            for row in operands
        )
        return result if known else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(widen(context, builder, *pair) for pair in pairs))

    by_arity = {
        1: lambda a: typer(a),
        2: lambda a, b: typer(a, b),
        3: lambda a, b, c: typer(a, b, c),
    }
    type_callable(function)(lambda context: by_arity[len(operands[0])])
    for row in operands:
        lower_builtin(function, *row)(lower)


def primitive(
    operands: list[tuple[Any, ...]], result: types.Type
) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM instructions into one that compiled code can call."""

    def register(emit: Callable[..., Any]) -> Any:
        define(emit, operands, result, emit)
        return emit

    return register


ONE = [(lanes_type,)]
TWO = [(lanes_type, lanes_type), (lanes_type, types.Number), (types.Number, lanes_type)]

for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        define(
            _operator,
            TWO,
            lanes_type,
            # "contract" allows fused multiply-adds, and nothing that would reorder sums.
            lambda builder, a, b, name=_instruction: getattr(builder, name)(
                a, b, flags=["contract"]
            ),
        )
for _operator, _symbol in {operator.lt: "<", operator.gt: ">", operator.eq: "=="}.items():
    define(
        _operator,
        TWO,
        mask_type,
        lambda builder, a, b, symbol=_symbol: builder.fcmp_ordered(symbol, a, b),
    )
define(operator.neg, ONE, lanes_type, lambda builder, a: builder.fneg(a))


@primitive([(types.Number,)], lanes_type)
def lanes(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """The same number in every lane."""
    return number


@primitive([(mask_type, *row) for row in (*TWO, (types.Number, types.Number))], lanes_type)
def where(builder: ir.IRBuilder, mask: ir.Value, yes: ir.Value, no: ir.Value) -> ir.Value:
    return builder.select(mask, yes, no)


@primitive(TWO, lanes_type)
def maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The larger in each lane, or `b` where it is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@primitive(ONE, lanes_type)
def square_root(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    layout = ir.FunctionType(DOUBLES, [DOUBLES])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, layout, f"llvm.sqrt.v{LANES}f64"), [x]
    )


@primitive(ONE, types.float64)
def first_lane(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return builder.extract_element(x, _INT32(0))


@primitive([(mask_type,)], types.boolean)
def every_lane(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_unsigned("==", bits, bits.type(-1))


@primitive(ONE, lanes_type)
def low_bits_as_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The power of two whose biased exponent is the lowest bits of x."""
    return builder.bitcast(builder.shl(builder.bitcast(x, WORDS), WORDS([52] * LANES)), DOUBLES)


@primitive(ONE, lanes_type)
def binary_exponent(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """floor(log2(x)) of a positive x."""
    biased = builder.lshr(builder.bitcast(x, WORDS), WORDS([52] * LANES))
    small = builder.trunc(biased, ir.VectorType(_INT32, LANES))
    return builder.fsub(builder.sitofp(small, DOUBLES), DOUBLES([1023.0] * LANES))


@intrinsic(prefer_literal=True)
def stack_array(typing: Any, example: Any, length: Any) -> Any:
    """Room on the stack for a constant number of values like `example`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        layout = context.get_data_type(example)
        return cgutils.alloca_once(builder, layout, size=length.literal_value)

    return types.CPointer(example)(example, length), lower

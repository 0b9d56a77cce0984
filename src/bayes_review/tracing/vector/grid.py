"""A view of an array as rows and columns of lanes, for compiled code.

`grid[row, column]` reads or writes all lanes at once. A grid is a bare pointer: nothing checks
its bounds, and the array behind it must outlive it.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bayes_review.tracing.vector.lanes import DOUBLES, Vector, lanes_type, logs_type, widen

type Grid = Any  # inside compiled code


class GridType(types.Type):
    def __init__(self, element: Vector, shared: bool) -> None:
        super().__init__(f"Grid({element}, shared={shared})")
        self.element = element
        self.shared = shared  # a cell is one number, which every lane reads


@register_model(GridType)
class _GridModel(models.StructModel):
    def __init__(self, manager: Any, kind: GridType) -> None:
        members = [
            ("data", types.CPointer(types.float64)),
            ("row", types.intp),
            ("column", types.intp),
        ]
        super().__init__(manager, kind, members)


def _pack(context: Any, builder: ir.IRBuilder, kind: GridType, *members: ir.Value) -> ir.Value:
    view = cgutils.create_struct_proxy(kind)(context, builder)
    view.data, view.row, view.column = members
    return view._getvalue()


def _cell(builder: ir.IRBuilder, view: ir.Value, row: ir.Value, column: ir.Value) -> ir.Value:
    data, row_step, column_step = cgutils.unpack_tuple(builder, view, 3)
    row, column = builder.sext(row, row_step.type), builder.sext(column, row_step.type)
    offset = builder.add(builder.mul(row, row_step), builder.mul(column, column_step))
    # Not integer arithmetic, which would hide from LLVM that two cells are distinct.
    return builder.bitcast(
        builder.gep(builder.bitcast(data, cgutils.voidptr_t), [offset]), data.type
    )


@intrinsic
def grid(typing: Any, array: Any) -> Any:
    """View an array of shape (rows, columns, LANES), or (rows, columns) for shared cells."""
    kind = GridType(lanes_type, shared=array.ndim == 2)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        source = context.make_array(array)(context, builder, values[0])
        steps = cgutils.unpack_tuple(builder, source.strides)
        return _pack(context, builder, kind, source.data, *steps[:2])

    return kind(array), lower


@intrinsic
def as_logs(typing: Any, view: Any) -> Any:
    """The same memory, read and written as probabilities held in logarithms."""
    return GridType(logs_type, view.shared)(view), lambda context, builder, _, values: values[0]


@intrinsic
def from_cell(typing: Any, view: Any, row: Any, column: Any) -> Any:
    """The part of a grid that starts at this row and column."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        steps = cgutils.unpack_tuple(builder, values[0], 3)[1:]
        return _pack(context, builder, view, _cell(builder, *values), *steps)

    return view(view, types.intp, types.intp), lower


@intrinsic
def keep_alive(typing: Any, array: Any) -> Any:
    """Mark the last use of an array's grids, since numba frees it after its own last use."""
    return types.none(array), lambda context, *_: context.get_dummy_value()


@type_callable(operator.getitem)
def _type_read(context: Any) -> Any:
    return lambda view, at: view.element if isinstance(view, GridType) else None


@type_callable(operator.setitem)
def _type_write(context: Any) -> Any:
    def typer(view: Any, at: Any, value: Any) -> Any:
        return types.none if isinstance(view, GridType) and value == view.element else None

    return typer


@lower_builtin(operator.getitem, GridType, types.BaseTuple)
def _read(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    cell = _cell(builder, values[0], *cgutils.unpack_tuple(builder, values[1], 2))
    if signature.args[0].shared:
        return widen(context, builder, builder.load(cell), types.float64)
    return builder.load(builder.bitcast(cell, DOUBLES.as_pointer()), align=8)


@lower_builtin(operator.setitem, GridType, types.BaseTuple, Vector)
def _write(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    cell = _cell(builder, values[0], *cgutils.unpack_tuple(builder, values[1], 2))
    builder.store(values[2], builder.bitcast(cell, DOUBLES.as_pointer()), align=8)
    return context.get_dummy_value()

"""Calls between pieces of compiled code, as between shared libraries."""

from typing import Any

import llvmlite.binding
import numba
from numba.core import cgutils
from numba.extending import intrinsic


def export(function: Any, array_types: tuple[Any, ...]) -> tuple[str, Any]:
    """Give a compiled function a symbol, which code that calls it needs before it is loaded."""
    arguments = tuple(kind.copy(readonly=True) for kind in array_types)
    function.compile(arguments)
    code, symbol = function.overloads[arguments], f"bayes_review.{function.__qualname__}"
    address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
    llvmlite.binding.add_symbol(symbol, address)
    return symbol, code.signature


def by_symbol(symbol: str, signature: Any) -> Any:
    """Let compiled code call an `export`, with a tuple of arrays, as if from a shared library.

    numba copies a callee into every caller, and optimises it again at each level. For a large
    kernel inside a PyTensor graph, that would be most of the time spent compiling each model.
    """
    returns, arguments = signature.return_type, signature.args

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        layout = convention.get_function_type(returns, arguments)
        callee = cgutils.get_or_insert_function(builder.module, layout, symbol)
        arrays = cgutils.unpack_tuple(builder, values[0])
        status, result = convention.call_function(builder, callee, returns, arguments, arrays)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return intrinsic(lambda typing, arrays: (returns(numba.types.Tuple(arguments)), lower))

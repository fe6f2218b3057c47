"""How hot loops are compiled, and the two bit instructions that they share.

numba's cache watches only the file that a kernel stands in, so a kernel calls no kernel from
another file. The instructions below are the exception: they have no logic that could change.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import extending, njit, types

Function = TypeVar("Function", bound=Callable[..., Any])
intrinsic: Callable[[Any], Callable[[Any], int]] = extending.intrinsic


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable folder at all: compile in each process
        compiled.enable_caching()
    return compiled


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """Count the set bits of a 64-bit word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Give the position of the lowest set bit of a 64-bit word."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate

"""How hot loops are compiled, and the two bit instructions that they share.

numba's cache watches only the file that a kernel stands in, so a kernel calls no kernel from
another file. The instructions below are the exception: they have no logic that could change.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding as llvm
from numba import extending, njit, types
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])
intrinsic: Callable[[Any], Callable[[Any], int]] = extending.intrinsic
numba_config: Any = numba.config


def _processor_type() -> str:
    """Name the processor that numba compiles for, with a checksum of its instruction sets."""
    features = numba_config.CPU_FEATURES
    if features is None:
        with suppress(RuntimeError):  # LLVM cannot tell on every platform
            features = llvm.get_host_cpu_features().flatten()
    checksum = zlib.crc32(f"{features} {numba_config.ENABLE_AVX}".encode())
    return f"{numba_config.CPU_NAME or llvm.get_host_cpu_name()}-{checksum:08x}"


PROCESSOR_TYPE = _processor_type()


class _ByProcessor:
    """Give each type of processor its own folder, inside the one that numba would use.

    numba writes its cache's index without a lock. If different processors shared an index, two
    that compiled at once could each be left pointing at the other's machine code.
    """

    def get_cache_path(self) -> str:
        return str(Path(super().get_cache_path(), PROCESSOR_TYPE))  # type: ignore[misc]


class UserProvidedLocator(_ByProcessor, caching.UserProvidedCacheLocator):
    """Under NUMBA_CACHE_DIR, if that is set."""


class InTreeLocator(_ByProcessor, caching.InTreeCacheLocator):
    """Beside the source, if that is writable."""


class UserWideLocator(_ByProcessor, caching.UserWideCacheLocator):
    """In the user's cache folder."""


LOCATORS = ",".join(f"{__name__}.{cls.__name__}" for cls in _ByProcessor.__subclasses__())


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    others = numba_config.CACHE_LOCATOR_CLASSES
    numba_config.CACHE_LOCATOR_CLASSES = others or LOCATORS
    try:
        with suppress(RuntimeError):  # no writable folder at all: compile in each process
            compiled.enable_caching()
    finally:
        numba_config.CACHE_LOCATOR_CLASSES = others  # other packages' kernels are not ours to move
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

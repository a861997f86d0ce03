"""How kernels are compiled, and why."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# No fast-math beyond fused multiply-add: NaN marks masked pixels and must survive.
# NumPy's error model drops the test before each division, which would stop vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code wherever a cache folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no writable home
        return cast(Function, numba.njit(**_OPTIONS)(function))

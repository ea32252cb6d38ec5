"""Compiling a loop with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and keep the result on disk where that can be done."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, fastmath=True))
    except RuntimeError:  # the install and the home folder are both read-only, as in a container
        return cast(Function, numba.njit(function, nogil=True, fastmath=True))

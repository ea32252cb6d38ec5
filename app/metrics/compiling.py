"""Compiling a loop with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Return a function that compiles on its first call, and is cached on disk where possible."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, fastmath=True))
    except RuntimeError:  # the install and the home folder are both read-only, as in a container
        return cast(Function, numba.njit(function, nogil=True, fastmath=True))

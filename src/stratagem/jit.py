"""The one Numba decorator, and the cache of compiled kernels.

Numba notices edits to a kernel's own file only, though callees, constants and struct layouts from other
files are frozen into its code. So each module's cache folder is named by a hash of its source and of all
that it imports from this package. Kernel modules must import as `from stratagem.x.y import name`.
"""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, overload

import numba
import platformdirs
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from (stratagem\.[\w.]+) import", re.MULTILINE)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, inline: bool = False, reorder: bool = False
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, inline: bool = False, reorder: bool = False) -> Any:
    """Compile `function` on its first call, cache it on disk, and release the GIL while it runs.

    `inline` makes LLVM inline it into its callers. `reorder` lets sums of floats be fused and reordered,
    which vector instructions need; infinities keep their meaning.
    """
    if function is None:
        return partial(kernel, inline=inline, reorder=reorder)
    users_choice = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(function.__module__)
    try:
        compiled = numba.njit(
            cache=True,
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            forceinline=inline,
            fastmath={"contract", "reassoc", "nsz"} if reorder else False,
        )(function)
    finally:
        numba.config.CACHE_DIR = users_choice
    if compiled is not function:  # it is the same under NUMBA_DISABLE_JIT
        compiled.get_call_template = partial(_widen_integers, compiled.get_call_template, function)
        compiled._cache.load_overload = partial(_load_quickly, compiled._cache)
    return compiled


def _load_quickly(cache: Any, signature: Any, context: Any) -> Any:
    """Numba would first import all that it can compile, which takes longer than loading every kernel."""
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def _widen_integers(resolve: Any, function: Any, args: tuple[Any, ...], keywords: Any) -> Any:
    """Pass every `int` parameter as int64. Numba would compile again for each width and each literal."""
    parameters = inspect.signature(function).parameters.values()
    widened = (numba.int64 if p.annotation is int else arg for p, arg in zip(parameters, args, strict=False))
    return resolve(tuple(widened), keywords)


@cache
def _cache_folder(module: str) -> str:
    modules = [module]
    for name in modules:
        modules += sorted({found.decode() for found in _IMPORT.findall(_source(name))} - set(modules))
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in modules:
        digest.update(_source(name))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stratagem")
    return str(Path(root, digest.hexdigest()[:16]))


@cache
def _source(module: str) -> bytes:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_bytes() if path.exists() else b""

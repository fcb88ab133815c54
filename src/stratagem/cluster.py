"""Runs functions on a Ray cluster. Every node needs the same versions of Python, Ray and Stratagem."""

import logging
import os
import socket
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self
from urllib.parse import urlsplit

from stratagem.errors import InputError, OutOfMemoryError, StratagemError, needing_extra

with needing_extra("cluster"):
    import ray


_SECONDS_TO_CONNECT = 10
_RETRIES = 5
"""Of a job whose worker or node dies. Jobs change nothing, so they can be repeated."""


class Cluster:
    """A context manager. If the program is already connected to Ray, it uses that connection and keeps it."""

    def __init__(self, address: str) -> None:
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
            try:
                if (place := urlsplit(f"//{address.removeprefix('ray://')}")).port:
                    # Ray would try a wrong address for many minutes.
                    socket.create_connection((place.hostname, place.port), _SECONDS_TO_CONNECT).close()
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError, RuntimeError) as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"cannot connect to the Ray cluster at {address}: {cause}") from None
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
        self._call = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call)
        self._running: dict[Future[Any], Any] = {}

    def submit[Outcome](self, function: Callable[..., Outcome], *args: Any) -> Future[Outcome]:
        future, reference = Future[Outcome](), self._call.remote(function, *args)
        future.set_running_or_notify_cancel()
        self._running[future] = reference

        def finish(theirs: Future[Any]) -> None:
            self._running.pop(future, None)
            error = theirs.exception()
            if isinstance(error, ray.exceptions.RayTaskError):
                future.set_exception(error.cause if isinstance(error.cause, StratagemError) else error)
            elif error:
                future.set_exception(
                    OutOfMemoryError(f"a job keeps losing its worker ({type(error).__name__})")
                )
            else:
                future.set_result(theirs.result())

        reference.future().add_done_callback(finish)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reference in list(self._running.values()):
            ray.cancel(reference)
        if self._is_ours:
            ray.shutdown()


def _call[Outcome](function: Callable[..., Outcome], *args: Any) -> Outcome:
    return function(*args)

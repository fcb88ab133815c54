"""Runs episodes and validations beside the learner. Kernels release the GIL, so threads use all cores."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import TYPE_CHECKING

from stratagem.budget import Budget
from stratagem.network.architecture import Architecture
from stratagem.network.network import Network

if TYPE_CHECKING:
    from stratagem.cluster import Cluster


_SECONDS_BETWEEN_CHECKS = 0.05


class Searchers:
    """With one worker and no cluster, a job runs in the caller's thread as it is submitted."""

    def __init__(
        self, architecture: Architecture, workers: int, budget: Budget, cluster: Cluster | None = None
    ) -> None:
        self.workers, self._cluster, self._whole = workers, cluster, budget
        self._architecture, self._budget = architecture, Budget(within=budget)
        self._pool = ThreadPoolExecutor(workers, "searcher") if workers > 1 and not cluster else None
        self._own = threading.local()

    def submit[Outcome](self, job: Callable[[Network, Budget], Outcome]) -> Future[Outcome]:
        if self._cluster:
            return self._cluster.submit(_run_on_node, job, self._architecture, self._whole.seconds_left)
        if self._pool:
            return self._pool.submit(self._run, job)
        future = Future[Outcome]()
        future.set_result(self._run(job))
        return future

    def result[Outcome](self, future: Future[Outcome]) -> Outcome:
        """Wait for a job, and still notice limits and Ctrl-C."""
        while not future.done():
            self._budget.check()
            wait([future], _SECONDS_BETWEEN_CHECKS)
        return future.result()

    def close(self) -> None:
        self._budget.cancel()
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _run[Outcome](self, job: Callable[[Network, Budget], Outcome]) -> Outcome:
        if not hasattr(self._own, "network"):
            self._own.network = Network(self._architecture)
        return job(self._own.network, Budget(within=self._budget))


_node_network = lru_cache(1)(Network)
"""A cluster's worker runs one job at a time, and keeps its working memory for the next."""


def _run_on_node[Outcome](
    job: Callable[[Network, Budget], Outcome], architecture: Architecture, seconds: float
) -> Outcome:
    return job(_node_network(architecture), Budget(seconds))


def is_successful[Outcome](future: Future[Outcome]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None

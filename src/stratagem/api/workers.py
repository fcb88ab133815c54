"""Solves many problems side by side, in processes or on a cluster, and yields the outcomes as they come."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool

from stratagem.api.inputs import ProblemText
from stratagem.errors import InputError, OutOfMemoryError
from stratagem.pddl import Problem
from stratagem.pddl.sexpr import Source


def in_processes[Outcome](
    solve: Callable[[str | Problem], Outcome], problems: Sequence[str | Problem], workers: int
) -> Generator[Outcome]:
    """Processes, because a memory limit covers a whole one. On Ctrl-C this process ends the others."""
    if workers == 1:
        yield from map(solve, problems)
        return
    before = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _start_worker)
    try:
        for future in as_completed([pool.submit(solve, problem) for problem in problems]):
            yield future.result()
    except BrokenProcessPool:
        raise OutOfMemoryError(
            "a worker was killed, perhaps for lack of memory; run again to go on"
        ) from None
    finally:
        for process in set(multiprocessing.active_children()) - before:
            process.terminate()
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def on_cluster[Outcome](
    solve: Callable[[Problem | ProblemText], Outcome],
    problems: Sequence[str | Problem],
    workers: int | None,
    address: str,
) -> Generator[Outcome | InputError]:
    """Files are read here, one for each free worker, so the nodes need no shared folder."""
    from stratagem.cluster import Cluster

    with Cluster(address) as cluster:
        running: set[Future[Outcome]] = set()
        for problem in problems:
            try:
                sent = (
                    ProblemText(problem, Source.read(problem).text) if isinstance(problem, str) else problem
                )
            except InputError as error:
                yield error
                continue
            running.add(cluster.submit(solve, sent))
            if len(running) >= (workers or cluster.cores):
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in as_completed(running))

"""Incremental: call every instance up to a level, search on the certified facts, and raise the level.

The optimistic algorithms give it a share of their time. They assume that outputs are new objects, so it is
what keeps them semi-complete when a plan needs a wild fact, or two streams to return the same value.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count

from stratagem import clock
from stratagem.search.result import Status
from stratagem.streams.agenda import Agenda
from stratagem.streams.procedures import is_tame
from stratagem.streams.reachability import Reachability
from stratagem.streams.run import Finished, Run
from stratagem.streams.searcher import Miss, Searcher
from stratagem.streams.skeleton import Retracing
from stratagem.streams.stream import ANY, Stream
from stratagem.streams.view import NEVER
from stratagem.streams.walks import walk

_PROBING_CALLS, _PROBING_SECONDS = 1000, 0.2
"""How long we look for wild facts once the declarations show that the goal is out of reach.
If a procedure can give them, we look until `max_time`, or for so many calls if there is none."""


def incremental(run: Run, skips_lazy_tests: bool, leaves: Sequence[Stream] = ()) -> Iterator[None]:
    """Pauses after each call and each search. It ends at the limit on levels, or else ends the solve.

    The `leaves` are called only for plans that need them. With any, it also ends when the rest is exhausted.
    """
    knowledge, streams = run.knowledge, run.problem.streams
    skipped = {*leaves, *(run.encoding.lazy if skips_lazy_tests else ())}
    called = [stream for stream in streams if not stream.fluents and stream not in skipped]
    agenda = Agenda(knowledge, run.encoding, called) if called else None
    assumed = [s for s in dict.fromkeys([*_after_fluents(streams), *leaves]) if s not in run.encoding.lazy]
    searcher = Searcher(run, assumed, starts_deep=False)
    # A test in the condition of an effect may have to fail, on outputs that only a plan can ask for.
    hoped = [s for s in assumed if not _may_have_to_fail(s, run)]
    sceptic = Searcher(run, hoped, starts_deep=False) if len(hoped) < len(assumed) else None
    prover, n_adopted = _Prover(run), 0
    for attempt in count(1):
        for _ in agenda.calls(searcher.bound) if agenda else ():
            prover.check(False)
            yield
        found = searcher.search()
        if sceptic and isinstance(found, Miss):
            sceptic.bound = searcher.bound
            found = other if isinstance(other := sceptic.search(), Retracing) else found
        if isinstance(found, Retracing):
            known, skeleton = knowledge.n_calls, found.skeleton(run.replan_actions)
            binding = walk(skeleton, knowledge, run.cost_bound)
            if (binding is not None and run.offer(skeleton, binding)) or knowledge.n_calls > known:
                yield
                continue
        if len(knowledge.unfinished) > n_adopted:
            agenda = agenda or Agenda(knowledge, run.encoding, [])
            for instance in knowledge.unfinished[n_adopted:]:
                agenda.adopt(instance)
            n_adopted = len(knowledge.unfinished)
        due = agenda.due(searcher.bound) if agenda else NEVER
        if due >= NEVER and searcher.withheld >= NEVER and not searcher.is_hard:
            if leaves:
                return
            if found == Miss.ALWAYS and sceptic:
                raise Finished(Status.GAVE_UP, "no plan is found if the tests left all pass, or all fail")
            if found == Miss.ALWAYS:
                raise Finished(Status.UNSOLVABLE, "every stream is exhausted, and their facts give no plan")
            raise Finished(
                Status.GAVE_UP, "every stream is exhausted, and the plan that is found fails its check"
            )
        prover.check(attempt.bit_count() == 1 and (skips_lazy_tests or attempt > 2))
        if not searcher.raise_bound(due) and not searcher.is_hard:
            return
        yield


def _may_have_to_fail(stream: Stream, run: Run) -> bool:
    is_test = not stream.outputs and not stream.fluents
    return is_test and any(False in run.encoding.signs[atom.predicate] for atom in stream.certified)


def _after_fluents(streams: Sequence[Stream]) -> list[Stream]:
    """The streams with `:fluents`, which only a plan can give a state, and those that use their facts."""
    found = [stream for stream in streams if stream.fluents]
    for stream in found:
        certified = {atom.predicate for atom in stream.certified} - {ANY}
        found += [s for s in streams if s not in found and any(a.predicate in certified for a in s.domain)]
    return found


class _Prover:
    """Ends a solve whose goal is out of reach whatever the streams return, though they may never end."""

    def __init__(self, run: Run) -> None:
        self._run, self._knowledge = run, run.knowledge
        self._deadline: tuple[float, int] | None = None

    def check(self, tries_proof: bool) -> None:
        knowledge = self._knowledge
        if knowledge.has_wild_facts or self._run.best:
            return
        if tries_proof and not self._deadline:
            reachability = Reachability(knowledge, outputs_are_new=False)
            if any(map(reachability.lacks, reachability.goals)):
                self._deadline = clock.now() + _PROBING_SECONDS, knowledge.n_calls + _PROBING_CALLS
        if self._deadline and (clock.now() > self._deadline[0] or knowledge.n_calls > self._deadline[1]):
            if all(is_tame(stream.procedure) for stream in knowledge.problem.streams):
                raise Finished(Status.UNSOLVABLE, "the goal is out of reach whatever the streams return")
            if knowledge.n_calls > self._deadline[1] and self._run.settings.max_time == math.inf:
                raise Finished(
                    Status.GAVE_UP, "only a wild fact could reach the goal, and no stream gave any"
                )

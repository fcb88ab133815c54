"""Focused, Binding and Adaptive (Garrett, Lozano-Pérez and Kaelbling, 2020, sections 7 and 8).

All three search optimistically, and differ in what they do with the skeleton. When they are slow to succeed,
Incremental gets a share of the time, and all of it when no optimistic plan exists.
"""

from collections.abc import Iterator
from itertools import count, takewhile

from stratagem import clock
from stratagem.search.result import Status
from stratagem.streams.agenda import Agenda
from stratagem.streams.bindings import BindingQueue
from stratagem.streams.declarations import Kind
from stratagem.streams.demand import Demand
from stratagem.streams.incremental import incremental
from stratagem.streams.run import Finished, Run
from stratagem.streams.scope import Advice, Scope
from stratagem.streams.searcher import Miss, Searcher
from stratagem.streams.settings import Algorithm
from stratagem.streams.skeleton import Retracing
from stratagem.streams.stream import Stream
from stratagem.streams.walks import call_ready, walk

_ROUNDS_ALONE = 8
_ROUNDS_SPARING_LEAVES = 200
_SHARE_OF_INCREMENTAL = 0.15
_PRICE_OF_BLIND_CALLS = 3
"""Incremental's calls count so many times more against its share, because few of them serve a plan."""
_USUAL_MISS, _USUAL_FIND = 0.01, 0.05
"""In seconds. A search far longer than the last, as when kernels load, earns the others no more."""
_CHEAP_TEST = 1e-3
"""In seconds. Adaptive makes such a test eager once it has spoilt a plan."""


class Optimistic:
    def __init__(self, run: Run, algorithm: Algorithm, advice: Advice) -> None:
        self._run, self._knowledge, self._algorithm = run, run.knowledge, algorithm
        self._assumed = [stream for stream in run.problem.streams if stream not in run.encoding.lazy]
        self._advice, self._scope = advice, Scope(run.knowledge, advice.sleepers)
        self._searcher = Searcher(run, self._assumed, starts_deep=True, scope=self._scope)
        self._queue = BindingQueue(run)
        self._incremental = self._help()
        self._ratio = max(run.settings.search_sample_ratio, 0.25)
        self._spares_leaves = True
        self._charged = 0.0
        self._eager: list[Stream] = []
        self._agenda: Agenda | None = None

    def solve(self) -> None:
        """Raises `Finished`, or the budget's error."""
        run = self._run
        self._test_early()
        self._solve_narrowly()
        seconds = in_vain = 0.0
        for attempt in count(1):
            found, seconds = self._search(seconds)
            in_vain += seconds if isinstance(found, Miss) and not run.best else 0
            if not self._go_on_from(found):
                raise Finished(Status.GAVE_UP, f"no plan is found up to level {run.settings.max_complexity}")
            if found == Miss.ALWAYS and run.best and not self._knowledge.has_wild_facts:
                raise Finished(Status.SOLVED, "no cheaper plan exists even if every stream succeeds")
            if found == Miss.ALWAYS and not run.problem.streams:
                raise Finished(Status.UNSOLVABLE, "no reachable state satisfies the goal")
            self._spares_leaves &= found != Miss.ALWAYS and attempt < _ROUNDS_SPARING_LEAVES
            if found == Miss.ALWAYS:
                run.note_hopeless()
                self._step_incremental(clock.now() + 2 * seconds)
                continue
            self._queue.work(seconds * self._ratio)
            allowance = _SHARE_OF_INCREMENTAL * (clock.now() - run.start) + in_vain - self._charged
            if allowance > 0 and (attempt >= _ROUNDS_ALONE or in_vain > 2 * _USUAL_MISS):
                self._step_incremental(clock.now() + allowance, _PRICE_OF_BLIND_CALLS)

    def _test_early(self) -> None:
        """So that the first plan already goes round what is in the way."""
        run, end = self._run, clock.now() + self._advice.early_seconds
        if tests := [stream for stream in run.problem.streams if stream.name in self._advice.early_tests]:
            for _ in Agenda(self._knowledge, run.encoding, tests, self._scope.sleepers).calls(1):
                if clock.now() > end:
                    break

    def _solve_narrowly(self) -> None:
        """Search for as long as some objects sleep. Nothing is proved, and Incremental waits."""
        scope, seconds = self._scope, 0.0
        while scope.sleepers:
            found, seconds = self._search(seconds)
            # Each miss for now makes the next search longer, which may be in vain with these objects.
            if found in (Miss.ALWAYS, Miss.FOR_NOW) or not self._go_on_from(found) or scope.is_due():
                scope.widen()
            self._queue.work(seconds * self._ratio)

    def _search(self, last_seconds: float) -> tuple[Retracing | Miss, float]:
        """With the seconds that it counts for."""
        self._call_eager()
        start = clock.now()
        found = self._searcher.search()
        usual = _USUAL_MISS if isinstance(found, Miss) else _USUAL_FIND
        return found, min(clock.now() - start, 4 * last_seconds + usual)

    def _go_on_from(self, found: Retracing | Miss) -> bool:
        """Returns False if only a level above the limit could change the next search."""
        return (isinstance(found, Retracing) and self._process(found)) or self._searcher.raise_bound()

    def _process(self, found: Retracing) -> bool:
        """Returns whether anything was learned, so that the next search differs."""
        run, knowledge = self._run, self._knowledge
        known, skeleton = knowledge.n_calls, found.skeleton(run.replan_actions)
        if self._algorithm == Algorithm.FOCUSED and skeleton.calls:
            call_ready(skeleton, knowledge)
            return knowledge.n_calls > known
        binding = walk(skeleton, knowledge, run.cost_bound)
        is_better = binding is not None and run.offer(skeleton, binding)
        has_learned = is_better or knowledge.n_calls > known
        if self._algorithm == Algorithm.ADAPTIVE:
            free = found.skeleton(run.replan_actions, rebinds=run.settings.rebind)
            if is_better and binding is not None:
                self._queue.polish(free, binding)
            self._queue.add(free)
        return has_learned

    def _call_eager(self) -> None:
        eager = [
            s for s in self._run.problem.streams if not s.fluents and (s.info.eager or self._is_spoiler(s))
        ]
        if len(eager) > len(self._eager):
            rules = [s for s in self._assumed if s.kind == Kind.RULE and s not in eager]
            self._eager, self._agenda = eager, Agenda(self._knowledge, self._run.encoding, eager + rules)
        if self._agenda:
            self._agenda.run(self._searcher.bound)

    def _is_spoiler(self, stream: Stream) -> bool:
        tally = self._knowledge.tallies[stream]
        is_listed_test = not stream.outputs and stream not in self._run.encoding.lazy
        is_cheap_failure = tally.successes < tally.calls and tally.seconds < _CHEAP_TEST * tally.calls
        return stream in self._eager or (
            self._algorithm == Algorithm.ADAPTIVE and is_listed_test and is_cheap_failure
        )

    def _help(self) -> Iterator[None]:
        """Incremental, at first with no blind calls to leaves, which are the most and cost the most."""
        if self._spares_leaves and (leaves := Demand(self._run.encoding, self._assumed).leaves):
            yield from takewhile(lambda _: self._spares_leaves, incremental(self._run, True, leaves))
        yield from incremental(self._run, True)

    def _step_incremental(self, deadline: float, price: float = 0.0) -> None:
        start, before = clock.now(), self._knowledge.seconds
        for _ in self._incremental:
            if clock.now() + price * (self._knowledge.seconds - before) > deadline:
                break
        else:
            if not price:
                raise Finished(
                    Status.GAVE_UP, f"no plan is found up to level {self._run.settings.max_complexity}"
                )
        self._charged += price and clock.now() - start + price * (self._knowledge.seconds - before)

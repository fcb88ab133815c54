"""Answers "why is there no plan?", in plain values that outlive the solve."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stratagem.pddl.model import And, Atom, Exists, Formula, Not, Or
from stratagem.streams.declarations import Kind
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.objects import describe
from stratagem.streams.reachability import Pattern, Reachability
from stratagem.streams.stream import Stream

_MOST_GOALS = 10


@dataclass(frozen=True)
class StreamReport:
    calls: int
    successes: int
    """Calls that gave something new."""
    repeats: int
    """Calls that gave only what the same inputs had given before."""
    seconds: float
    lacks: str = ""
    """For a stream that can never fire, a fact that its domain needs."""


@dataclass(frozen=True)
class UnreachableGoal:
    goal: str
    missing: str
    """The fact at the root of it, with `?` for any object."""
    explanation: str


@dataclass(frozen=True)
class Diagnosis:
    reason: str = ""
    """Why the solve ended."""
    streams: Mapping[str, StreamReport] = field(default_factory=dict)
    """Cost functions and predicates included."""
    unreachable: tuple[UnreachableGoal, ...] = ()
    """Goals that no plan reaches even if every call succeeds, unless a sampler returns a known object."""
    never_fired: tuple[str, ...] = ()
    always_failed: tuple[str, ...] = ()
    repeating: tuple[str, ...] = ()
    """Streams that repeated themselves more often than they gave anything new."""

    def __str__(self) -> str:
        lines = [self.reason[:1].upper() + self.reason[1:] + "."]
        lines += [f"The goal {goal.goal} is unreachable: {goal.explanation}." for goal in self.unreachable]
        width = max(map(len, ["stream", *self.streams]))
        lines += [f"{'stream':{width}}    calls  successes  seconds"] if self.streams else []
        for name, own in self.streams.items():
            row = f"{name:{width}} {own.calls:8} {own.successes:10} {own.seconds:8.3f}  {self._remark(name)}"
            lines.append(row.rstrip())
        return "\n".join(lines)

    def _remark(self, name: str) -> str:
        if name in self.never_fired:
            lacks = self.streams[name].lacks
            return f"never fired: no fact matches {lacks}" if lacks else "never fired"
        if name in self.always_failed:
            return "always failed"
        return "only repeats itself" if name in self.repeating else ""


def diagnose(knowledge: Knowledge, reason: str, is_solved: bool) -> Diagnosis:
    tallies = {stream: tally for stream, tally in knowledge.tallies.items() if stream.kind != Kind.RULE}
    writer = _Writer(knowledge)
    lacks: dict[Stream, str] = {}
    unreachable: list[UnreachableGoal] = []
    if not is_solved:
        reachability = Reachability(knowledge, outputs_are_new=True)
        lacks = {s: writer.lacking_input(s, reachability) for s, tally in tallies.items() if not tally.calls}
        for goal in reachability.goals:
            if len(unreachable) < _MOST_GOALS and (lacking := reachability.lacks(goal)):
                unreachable.append(writer.unreachable(goal, lacking, reachability))
    return Diagnosis(
        reason,
        {
            s.name: StreamReport(t.calls, t.successes, t.repeats, t.seconds, lacks.get(s, ""))
            for s, t in tallies.items()
        },
        tuple(unreachable),
        tuple(s.name for s, t in tallies.items() if not t.calls),
        tuple(s.name for s, t in tallies.items() if t.calls and not t.successes and s.kind != Kind.PREDICATE),
        tuple(s.name for s, t in tallies.items() if t.repeats > t.successes),
    )


class _Writer:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._vocabulary = knowledge, knowledge.problem.vocabulary

    def lacking_input(self, stream: Stream, reachability: Reachability) -> str:
        lacking = reachability.lacks(And(stream.domain))
        return self._pattern(lacking[0]) if lacking else ""

    def unreachable(
        self, goal: Formula, lacking: list[Pattern], reachability: Reachability
    ) -> UnreachableGoal:
        missing, trail = reachability.trail(lacking)
        steps = [] if isinstance(goal, Atom | Not) else [f"it needs {self._pattern(missing)}"]
        ending = f"nothing supplies {self._pattern(trail[-1].needs or missing if trail else missing)}"
        for link in trail:
            if link.needs is None:
                ending = f"{link.achiever} has failed or has no more to give for {self._pattern(missing)}"
            else:
                missing = link.needs
                steps.append(f"{link.achiever} needs {self._pattern(missing)}")
        return UnreachableGoal(self._formula(goal), self._pattern(missing), "; ".join([*steps, ending]))

    def _pattern(self, pattern: Pattern) -> str:
        name, values = str(pattern[0]), self._vocabulary.objects.values
        if name.startswith("not "):
            return f"(not {self._pattern((name[4:], *pattern[1:]))})"
        if name.startswith("other "):
            return f"another {self._pattern((name[6:], *pattern[1:]))}"
        words = [
            describe(values[term]) if term in values else (term or "?").split()[0] for term in pattern[1:]
        ]
        if name.startswith("defined "):
            return f"a value for ({' '.join([name[8:], *words])})"
        return f"({' '.join([self._vocabulary.public.get(name, name), *words])})"

    def _formula(self, formula: Formula) -> str:
        if isinstance(formula, Atom):
            return self._pattern((formula.predicate, *formula.args))
        if isinstance(formula, Not):
            return f"(not {self._formula(formula.part)})"
        if isinstance(formula, And | Or):
            return (
                f"({' '.join(['and' if type(formula) is And else 'or', *map(self._formula, formula.parts)])})"
            )
        names = " ".join(variable.name.split()[0] for variable in formula.variables)
        return (
            f"({'exists' if type(formula) is Exists else 'forall'} ({names}) {self._formula(formula.part)})"
        )

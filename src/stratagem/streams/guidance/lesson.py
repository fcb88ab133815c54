"""What one solved problem teaches: the initial objects that had to be awake for its plan."""

from typing import NamedTuple

import numpy as np

from stratagem.streams.declarations import Kind
from stratagem.streams.guidance.outline import Outline, outline_of
from stratagem.streams.run import Run
from stratagem.streams.stream import Call
from stratagem.structs import Float32Rows


class Lesson(NamedTuple):
    outline: Outline
    answers: Float32Rows
    """float32[n_names, 1]: 1 for an object that mattered."""
    spoilers: set[str]
    """The tests that failed, and the predicates that held, on initial objects alone."""


def lesson_of(run: Run) -> Lesson:
    """An object matters if a call behind the plan took it, unless that was a lazy test or a rule."""
    assert run.best
    knowledge, outline = run.knowledge, outline_of(run.problem, run.settings.features)
    calls = [*map(knowledge.origins.get, run.best.facts)]
    calls += [knowledge.makers.get(name) for action in run.best.actions for name in action[1:]]
    seen, used = set[Call](), set[str]()
    for call in calls:
        if call and call not in seen:
            seen.add(call)
            calls += map(knowledge.origins.get, call.stream.domain_facts(call.inputs))
            if call.stream.kind != Kind.RULE and call.stream not in run.encoding.lazy:
                used.update(call.inputs)
    initial = set(outline.names)
    spoilers = {
        test.name
        for (test, inputs), verdict in knowledge.verdicts.items()
        if verdict == (test.kind == Kind.PREDICATE) and initial.issuperset(inputs)
    }
    answers = np.array([name in used for name in outline.names], np.float32)
    return Lesson(outline, answers[:, None], spoilers)

"""Semi-naive evaluation of rules: derived predicates, relaxed reachability and stream instances.

An atom becomes visible to the join only when it leaves the agenda, and then starts the queries that mention
its predicate. So a rule's instance is found when the last of its atoms arrives, and not again.
"""

from stratagem.jit import kernel
from stratagem.structs import reserve
from stratagem.task.facts import assume, intern_atom
from stratagem.task.join import END_ATOM, ENTRY, FIRST_ATOM, RESUME, Join, solve, spell


@kernel
def offer(join: Join, atom: int) -> None:
    """Put an atom on the agenda, unless it is known."""
    reserve(join, "on_agenda", atom + 1)
    if not (join.facts.holds[atom] or join.on_agenda[atom]):
        reserve(join, "agenda", join.n_agenda + 1)
        join.agenda[join.n_agenda] = atom
        join.n_agenda += 1
        join.on_agenda[atom] = True


@kernel
def _fire(join: Join, query: int) -> None:
    queries = join.code.queries
    label = queries[query, ENTRY]
    while solve(join, label):
        for step in range(queries[query, FIRST_ATOM], queries[query, END_ATOM]):
            offer(join, intern_atom(join.facts, spell(join, step)))
        label = queries[query, RESUME]


@kernel
def derive(join: Join, first_query: int, end_query: int) -> None:
    """Run these queries on all facts, then assume the agenda and all that follows from it.

    With an empty range this works from the atoms that were offered alone.
    """
    code, facts = join.code, join.facts
    for query in range(first_query, end_query):
        _fire(join, query)
    done = 0
    while done < join.n_agenda:
        atom = join.agenda[done]
        done += 1
        join.on_agenda[atom] = False
        assume(facts, atom)
        join.seed = atom
        predicate = facts.atoms.words[facts.atoms.starts[atom]]
        for trigger in range(code.first_trigger[predicate], code.first_trigger[predicate + 1]):
            _fire(join, code.triggers[trigger])
    join.n_agenda = 0

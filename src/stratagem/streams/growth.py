"""The kernel that assumes success. Level by level, instances get placeholders and certify their facts."""

from stratagem.budget import spend
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Struct, call_method, reserve
from stratagem.task.facts import assume, intern_atom
from stratagem.task.join import END_ATOM, FIRST_ATOM, Join, spell
from stratagem.task.rules import derive, offer

SPELLER, N_OUTPUTS, STEP, PENALTY, IS_SCREENED = range(5)
"""A stream's row. Its level is STEP above its domain's, and PENALTY more if an input is a placeholder."""
_ATOM, _NEXT = range(2)


class Growth(Struct):
    """Subclasses define `screen`, which may set `is_vetoed` for the instance in `candidate`."""

    join: Join
    streams: Int32Rows
    first_stream: int
    closed: int
    """The atom that stops the join from finding instances."""
    is_feeding: Bools
    """By predicate: whether a new atom could give an instance, were the join not closed."""
    bound: int
    max_atoms: int
    n_real: int
    """Placeholders are the objects from this one on."""
    n_objects: int
    delays: Int32s
    """By atom of an instance: how often it was called."""
    fronts: Int32s
    """[bound + 1]: for each level, one more than the last entry that waits for it."""
    entries: Int32Rows
    n_entries: int
    sources: Int32s
    """By atom: one more than the instance that certifies it, or 0 if it is real."""
    first_outputs: Int32s
    """By atom of an instance."""
    makers: Int32s
    """By placeholder: its instance."""
    withheld: int
    """No instance that is left out has a lower level."""
    is_cut: bool
    """Whether `max_atoms` left something out."""
    candidate: int
    is_vetoed: bool


@kernel
def _schedule(growth: Growth, atom: int, level: int) -> None:
    reserve(growth, "entries", growth.n_entries + 1)
    growth.entries[growth.n_entries, _ATOM] = atom
    growth.entries[growth.n_entries, _NEXT] = growth.fronts[level]
    growth.n_entries += 1
    growth.fronts[level] = growth.n_entries


@kernel
def _schedule_instances(growth: Growth, first: int, level: int) -> None:
    """Look for instances among the true atoms from this one on, which have this level."""
    facts = growth.join.facts
    for at in range(first, facts.n_true):
        atom = facts.true[at]
        start, end = facts.atoms.starts[atom], facts.atoms.starts[atom + 1]
        stream = facts.atoms.words[start] - growth.first_stream
        if 0 <= stream < len(growth.streams):
            newest = -1
            for word in range(start + 1, end):
                newest = max(newest, facts.atoms.words[word])
            due = level + growth.streams[stream, STEP]
            due += growth.delays[atom] if atom < len(growth.delays) else 0
            due += growth.streams[stream, PENALTY] if newest >= growth.n_real else 0
            if due <= growth.bound:
                _schedule(growth, atom, due)
            else:
                growth.withheld = min(growth.withheld, due)


@kernel
def _succeed(growth: Growth, instance: int) -> bool:
    """Offer what an instance certifies. Returns False if there is no room for its placeholders."""
    join = growth.join
    facts = join.facts
    start, end = facts.atoms.starts[instance], facts.atoms.starts[instance + 1]
    row = growth.streams[facts.atoms.words[start] - growth.first_stream]
    if growth.n_objects + row[N_OUTPUTS] > facts.n_objects:
        return False
    if row[IS_SCREENED]:
        growth.candidate = instance
        call_method(growth, "screen")
        if growth.is_vetoed:
            return True
    for word in range(start + 1, end):
        join.registers[word - start - 1] = facts.atoms.words[word]
    reserve(growth, "first_outputs", instance + 1)
    reserve(growth, "makers", growth.n_objects + row[N_OUTPUTS])
    growth.first_outputs[instance] = growth.n_objects
    for output in range(row[N_OUTPUTS]):
        join.registers[end - start - 1 + output] = growth.n_objects
        growth.makers[growth.n_objects] = instance
        growth.n_objects += 1
    for step in range(join.code.queries[row[SPELLER], FIRST_ATOM], join.code.queries[row[SPELLER], END_ATOM]):
        atom = intern_atom(facts, spell(join, step))
        if not facts.holds[atom]:
            reserve(growth, "sources", atom + 1)
            growth.sources[atom] = instance + 1
            offer(join, atom)
    return True


@kernel
def plant(growth: Growth, atoms: Int32s, levels: Int32s) -> None:
    """Schedule real atoms with these levels. Those with a negative level hold at once."""
    facts = growth.join.facts
    for at in range(len(atoms) - 1, -1, -1):
        if levels[at] >= 0:
            _schedule(growth, atoms[at], min(levels[at], growth.bound))
        elif not facts.holds[atoms[at]]:
            assume(facts, atoms[at])


@kernel
def grow(growth: Growth, first_query: int, end_query: int, first_level: int) -> bool:
    """Run these queries, then the levels from this one on. False if there is too little room for objects."""
    join = growth.join
    facts = join.facts
    first = facts.n_true
    derive(join, first_query, end_query)
    _schedule_instances(growth, first, first_level)
    for level in range(first_level, growth.bound + 1):
        while growth.fronts[level]:
            spend(join.budget, 20)
            atom, first = growth.entries[growth.fronts[level] - 1, _ATOM], facts.n_true
            growth.fronts[level] = growth.entries[growth.fronts[level] - 1, _NEXT]
            is_full = facts.atoms.count > growth.max_atoms
            growth.is_cut |= is_full
            if (is_full or level == growth.bound) and not facts.holds[growth.closed]:
                assume(facts, growth.closed)
            if facts.atoms.words[facts.atoms.starts[atom]] < growth.first_stream:
                offer(join, atom)
            elif not (is_full or _succeed(growth, atom)):
                return False
            for waiting in range(join.n_agenda if facts.holds[growth.closed] else 0):
                if growth.is_feeding[facts.atoms.words[facts.atoms.starts[join.agenda[waiting]]]]:
                    growth.withheld = min(growth.withheld, level + 1)
            derive(join, 0, 0)
            _schedule_instances(growth, first, level)
    return True

"""Reads problem files. Initial atoms are taken in bulk, and one by one only where something is unusual."""

from sys import intern

from stratagem.errors import PDDLError
from stratagem.pddl.conditions import NO_VARIABLES, ConditionReader
from stratagem.pddl.declarations import Sections, read_definition, read_number, read_objects
from stratagem.pddl.messages import quote
from stratagem.pddl.model import (
    EQUALS,
    TOTAL_COST,
    TRUE,
    Atom,
    Domain,
    Formula,
    GroundAtom,
    Problem,
    Variable,
)
from stratagem.pddl.sexpr import FilePath, Group, Poll, Run, Source
from stratagem.pddl.writer import format_action

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")


def parse_problem(
    text: str, domain: Domain, source: str = "<problem>", *, poll: Poll | None = None
) -> Problem:
    """`source` names the text in errors."""
    return problem_from(Source(text, source, poll), domain)


def read_problem(path: FilePath, domain: Domain, *, poll: Poll | None = None) -> Problem:
    return problem_from(Source.read(path, poll), domain)


def problem_sections(source: Source) -> tuple[str, Group, Sections]:
    return read_definition(source, "problem", _SECTIONS)


def problem_from(source: Source, domain: Domain) -> Problem:
    name, define, sections = problem_sections(source)
    for section in sections[":domain"]:
        if (wanted := source.word(section, 1, "the name of the domain")) != domain.name:
            cause = f"this problem is for the domain {quote(wanted)}, not {quote(domain.name)}"
            source.report(source.error(cause, section))
    objects = dict(domain.constants)
    for section in sections[":objects"]:
        with source.recovering():
            read_objects(source, section, domain, objects)
    conditions = ConditionReader(source, domain, objects)
    init = InitReader(conditions)
    for section in sections[":init"]:
        init.read(section, 1)
    goal: Formula = TRUE
    with source.recovering():
        if not sections[":goal"]:
            raise source.error("the problem has no ':goal'", define)
        if len(sections[":goal"]) > 1:
            raise source.error("the problem has a second ':goal'", sections[":goal"][1])
        goal = conditions.formula(conditions.arguments(sections[":goal"][0], "a condition")[0], NO_VARIABLES)
    for section in sections[":metric"]:
        if section[1:] not in (["minimize", [TOTAL_COST]], ["minimize", TOTAL_COST]):
            source.report(source.unsupported("metrics other than 'minimize (total-cost)'", section))
    return Problem(name, domain, objects, init.finish(), goal, init.values, bool(sections[":metric"]))


class InitReader:
    def __init__(self, conditions: ConditionReader) -> None:
        self.conditions = conditions
        self.source = conditions.source
        self.domain = domain = conditions.domain
        self.values: dict[GroundAtom, float] = {}
        self._atoms: dict[GroundAtom, None] = {}
        self._negated: dict[GroundAtom, Group] = {}
        self._cost_functions = {
            cost.predicate for schema in domain.schemas for cost in schema.costs if isinstance(cost, Atom)
        }

    def read(self, section: Group, first: int) -> None:
        """Read the items of `section` from index `first`."""
        stack = [(section, iter(range(first, len(section))))]
        while stack:
            parent, indices = stack[-1]
            for index in indices:
                self.source.tick()
                try:
                    item = self.source.group(parent, index, "an atom in parentheses")
                    if isinstance(item, Run):
                        if not self._take_in_bulk(item):
                            self.read(self.source.parse(within=item), 0)
                    elif item.head == "and":
                        stack.append((item, iter(range(1, len(item)))))
                        break
                    else:
                        self._read_one(item)
                except PDDLError as error:
                    self.source.report(error)
            else:
                stack.pop()

    def finish(self) -> tuple[GroundAtom, ...]:
        for atom, group in self._negated.items():
            if atom in self._atoms:
                cause = f"{quote(format_action(atom))} is given as both true and false"
                self.source.report(self.source.error(cause, group))
        return tuple(self._atoms)

    def _take_in_bulk(self, run: Run) -> bool:
        """Take a run of atoms, unless anything is wrong with one of them."""
        pieces = self.source.text[run.start : run.end - 1].replace("(", " ").split(")")
        self.source.tick(len(pieces))
        atoms = [tuple(map(intern, piece.split())) for piece in pieces]
        if not all(atoms):
            return False
        tables: dict[str, list[GroundAtom]] = {}
        for atom in atoms:
            tables.setdefault(atom[0], []).append(atom)
        for predicate, table in tables.items():
            parameters = self.domain.predicates.get(predicate)
            if parameters is None or predicate in self.domain.derived:
                return False
            if set(map(len, table)) != {len(parameters) + 1}:
                return False
            _, *columns = zip(*table, strict=True)
            if not all(map(self._may_stand_for, parameters, map(set, columns))):
                return False
        self._atoms.update(dict.fromkeys(atoms))
        return True

    def _may_stand_for(self, parameter: Variable, names: set[str]) -> bool:
        objects = self.conditions.objects
        if not objects.keys() >= names:
            return False
        types = {objects[name] for name in names} if self.conditions.check_types else ()
        return all(self.domain.fits(own, parameter.types) for own in types)

    def _read_one(self, group: Group) -> None:
        if group.head == EQUALS:
            self._read_value(group)
        elif group.head == "not":
            self._negated[self._atom(self.conditions.arguments(group, "an atom")[0])] = group
        elif group.head == "at" and len(group) == 3 and isinstance(group[2], Group):
            raise self.source.unsupported("timed initial literals (at)", group)
        elif group:
            self._atoms[self._atom(group)] = None

    def _atom(self, group: Group) -> GroundAtom:
        if group.head in self.domain.derived:
            raise self.source.error(f"{quote(group.head)} is derived, so a state may not list it", group)
        atom = self.conditions.atom(group, NO_VARIABLES)
        return (atom.predicate, *atom.args)

    def _read_value(self, group: Group) -> None:
        if len(group) > 3:
            raise self.source.expected("the parenthesis that closes '='", group, 3)
        if group[1:2] in ([[TOTAL_COST]], [TOTAL_COST]):
            read_number(self.source, group, 2, is_cost=True)
            return
        term = self.conditions.function(
            self.source.group(group, 1, "a function in parentheses"), NO_VARIABLES
        )
        key = (term.predicate, *term.args)
        value = read_number(self.source, group, 2, is_cost=term.predicate in self._cost_functions)
        if self.values.setdefault(key, value) != value:
            raise self.source.error(f"{quote(format_action(key))} is given two different values", group)

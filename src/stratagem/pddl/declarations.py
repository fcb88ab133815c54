"""What domain and problem files share: the `define` frame, typed lists, objects and numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from stratagem.errors import PDDLError
from stratagem.pddl.messages import nearest, quote, shorten, unknown
from stratagem.pddl.model import ROOT_TYPE, Domain, Variable
from stratagem.pddl.sexpr import Group, Source

Sections = Mapping[str, list[Group]]
"""The sections with each keyword, in order. A keyword that the file lacks has none."""

MAX_COST = 10**15
"""Floats hold whole numbers exactly up to about nine times this."""
NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]++)(e[+-]?[0-9]++)?")
_UNSUPPORTED_SECTIONS = {
    ":durative-action": "durative actions",
    ":process": "processes",
    ":event": "events",
    ":constraints": "trajectory constraints",
    ":task": "hierarchical tasks",
    ":method": "hierarchical methods",
    ":htn": "hierarchical task networks",
    ":axiom": "PDDL 1.2 axioms",
    ":timeless": "timeless atoms",
    ":extends": "domain extensions",
    ":safety": "safety constraints",
    ":goal-reward": "rewards",
    ":sensor": "sensors",
}


def read_definition(source: Source, kind: str, keywords: Collection[str]) -> tuple[str, Group, Sections]:
    """The name, the whole and the sections of `(define (KIND name) ...)`."""
    top = source.parse(runs_in=":init")
    frame = f"'(define ({kind} NAME) ...)'"
    if not top:
        raise PDDLError(f"the file is empty; expected {frame}", source.name, 1)
    first = int(isinstance(top[0], Group) and top[0].head == "in-package" and len(top) > 1)
    define = source.group(top, first, frame)
    if define.head != "define":
        raise source.expected(frame, top, first)
    title = source.group(define, 1, f"'({kind} NAME)'")
    if title.head != kind:
        if title.head in ("domain", "problem"):
            raise source.error(
                f"expected a {kind}, but this is a {title.head}; are the files swapped?", title
            )
        raise source.expected(f"'({kind} NAME)'", define, 1)
    name = source.word(title, 1, f"the name of the {kind}")
    if len(top) > first + 1:
        source.report(source.error(f"text follows the parenthesis that ends the {kind}", top, first + 1))

    sections = defaultdict(list)
    for index in range(2, len(define)):
        source.tick()
        with source.recovering():
            section = source.group(define, index, "a section in parentheses")
            keyword = source.word(section, 0, "the keyword of a section")
            if keyword in _UNSUPPORTED_SECTIONS:
                raise source.unsupported(f"{_UNSUPPORTED_SECTIONS[keyword]} ({keyword})", section)
            sections[known_keyword(source, section, 0, "section", keywords)].append(section)
    for section in sections[":requirements"]:
        for index in range(1, len(section)):
            source.word(section, index, "a requirement or a closing parenthesis")
    return name, define, sections


def known_keyword(source: Source, group: Group, index: int, kind: str, keywords: Collection[str]) -> str:
    """The keyword at `index`. After a typo is reported, reading goes on as if it had been put right."""
    keyword = source.word(group, index, f"a {kind}")
    if keyword not in keywords:
        source.report(source.error(unknown(kind, keyword, keywords), group, index))
        return nearest(keyword, keywords) or keyword
    return keyword


def read_typed_list(
    source: Source, group: Group, first: int, known_types: Collection[str] | None
) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """The index, name and types of each entry of `a b - t c - (either u v) d`."""
    names: list[tuple[int, str]] = []
    index = first
    while index < len(group):
        source.tick()
        word = source.word(group, index, "a name")
        if word[0] != "-":
            names.append((index, word))
        else:
            if word == "-":
                index += 1
            types = _read_types(source, group, index, glued=word != "-")
            for name in types:
                if known_types is not None and name not in known_types:
                    source.report(source.error(unknown("type", name, known_types), group, index))
                    types = (ROOT_TYPE,)
            yield from ((at, name, types) for at, name in names)
            names = []
        index += 1
    yield from ((at, name, (ROOT_TYPE,)) for at, name in names)


def _read_types(source: Source, group: Group, index: int, glued: bool) -> tuple[str, ...]:
    """`glued` says that the word at `index` still has its hyphen, as in `?x -block`."""
    if index < len(group) and isinstance(either := group[index], Group) and either.head == "either":
        return tuple({_read_type(source, either, at): None for at in range(1, max(2, len(either)))})
    return (_read_type(source, group, index, glued),)


def _read_type(source: Source, group: Group, index: int, glued: bool = False) -> str:
    name = source.word(group, index, "a type")[glued:]
    if name[0] in "?:-":
        raise source.expected("a type", group, index)
    return name


def read_variables(
    source: Source, group: Group, first: int, known_types: Collection[str], distinct: bool = True
) -> tuple[Variable, ...]:
    variables, names = [], set()
    for index, name, types in read_typed_list(source, group, first, known_types):
        if name[0] != "?" or name == "?":
            source.report(source.expected("a variable such as '?x'", group, index))
            name = f"?{name}"
        if distinct and name in names:
            source.report(source.error(f"the variable {quote(name)} is declared twice", group, index))
        names.add(name)
        variables.append(Variable(name, types))
    return tuple(variables)


def read_objects(
    source: Source, section: Group, domain: Domain, objects: dict[str, tuple[str, ...]], first: int = 1
) -> None:
    """Add to `objects`. One that is declared again keeps the narrower of its types."""
    for index, name, types in read_typed_list(source, section, first, domain.types):
        source.tick()
        if name[0] in "?:":
            source.report(source.expected("the name of an object", section, index))
        elif (earlier := objects.setdefault(name, types)) == types:
            continue
        elif all(domain.fits(types, (other,)) for other in earlier):
            objects[name] = types
        elif not all(domain.fits(earlier, (other,)) for other in types):
            both = shorten(f"{', '.join(earlier)} and {', '.join(types)}")
            cause = f"the object {quote(name)} is declared with unrelated types: {both}"
            source.report(source.error(cause, section, index))


def read_number(source: Source, group: Group, index: int, is_cost: bool) -> float:
    word = source.word(group, index, "a number")
    if not NUMBER.fullmatch(word) or not math.isfinite(number := float(word)):
        raise source.expected("a finite number", group, index)
    if is_cost and number < 0:
        raise source.error(f"the cost {shorten(word)} is negative", group, index)
    if is_cost and number > MAX_COST:
        raise source.error(f"the cost {shorten(word)} is above the limit of {MAX_COST:,}", group, index)
    return number

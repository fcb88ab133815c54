"""Reads stream files."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from stratagem.pddl.conditions import CONNECTIVES, operands
from stratagem.pddl.declarations import read_variables
from stratagem.pddl.messages import quote, unknown
from stratagem.pddl.model import EQUALS, Atom, Variable
from stratagem.pddl.sexpr import Group, Source
from stratagem.streams.language import StreamWarning

_KEYWORDS = (":inputs", ":domain", ":fluents", ":outputs", ":certified")
_SHORT_FORMS = {":inp": ":inputs", ":dom": ":domain", ":out": ":outputs", ":cert": ":certified"}


class Kind(StrEnum):
    STREAM = "stream"
    FUNCTION = "function"
    PREDICATE = "predicate"
    RULE = "rule"


@dataclass(frozen=True)
class Declaration:
    kind: Kind
    name: str
    inputs: tuple[Variable, ...]
    domain: tuple[Atom, ...]
    outputs: tuple[Variable, ...] = ()
    certified: tuple[Atom, ...] = ()
    fluents: tuple[str, ...] = ()


def read_declarations(
    texts: Sequence[str], types: Collection[str], constants: Collection[str], poll: Callable[[], None]
) -> list[Declaration]:
    declarations: dict[str, Declaration] = {}
    for number, text in enumerate(texts, 1):
        source = Source(text, "<streams>" if len(texts) == 1 else f"<streams {number}>", poll)
        reader = _Reader(source, types, constants)
        for entry in reader.entries():
            declaration = reader.declaration(entry, f"rule {len(declarations) + 1}")
            if declarations.setdefault(declaration.name, declaration) is not declaration:
                raise source.error(f"{quote(declaration.name)} is declared twice", entry)
    return list(declarations.values())


@dataclass
class _Reader:
    source: Source
    types: Collection[str]
    constants: Collection[str]

    def entries(self) -> Iterator[Group]:
        source, frame = self.source, "'(define (stream NAME) ...)'"
        top = source.parse()
        for at in range(len(top)):
            define = source.group(top, at, frame)
            if define.head != "define" or source.group(define, 1, "'(stream NAME)'").head != "stream":
                raise source.expected(frame, top, at)
            for index in range(2, len(define)):
                yield source.group(define, index, "a declaration in parentheses")

    def declaration(self, entry: Group, rule_name: str) -> Declaration:
        source = self.source
        keyword = source.word(entry, 0, "the keyword of a declaration")
        if keyword == ":stream":
            name = source.word(entry, 1, "the name of the stream")
            if name[0] in "?:":
                raise source.expected("the name of the stream", entry, 1)
            return self._stream(Kind.STREAM, name, entry, self._fields(entry, 2, _KEYWORDS))
        if keyword == ":rule":
            fields = self._fields(entry, 1, (":inputs", ":domain", ":certified"))
            return self._stream(Kind.RULE, rule_name, entry, fields)
        if keyword in (":function", ":predicate"):
            return self._function(Kind(keyword[1:]), entry)
        if keyword == ":optimizer":
            raise source.unsupported("optimizers (:optimizer)", entry)
        if keyword == ":wild-stream":
            raise source.error("declare this as ':stream': any stream may yield a WildOutput", entry)
        raise source.error(unknown("declaration", keyword, [f":{kind}" for kind in Kind]), entry)

    def _fields(self, entry: Group, first: int, keywords: Collection[str]) -> dict[str, Group]:
        fields = {}
        for index in range(first, len(entry), 2):
            key = self.source.word(entry, index, "a keyword such as ':inputs'")
            key = _SHORT_FORMS.get(key, key)
            if key not in keywords:
                raise self.source.error(unknown("keyword", key, keywords), entry, index)
            if key in fields:
                raise self.source.error(f"{quote(key)} is given twice", entry, index)
            fields[key] = self.source.group(entry, index + 1, f"a parenthesis after {quote(key)}")
        return fields

    def _stream(self, kind: Kind, name: str, entry: Group, fields: dict[str, Group]) -> Declaration:
        given, domain, fluents, made, certified = (fields.get(key, Group()) for key in _KEYWORDS)
        inputs, outputs = (read_variables(self.source, group, 0, self.types) for group in (given, made))
        if both := {v.name for v in inputs} & {v.name for v in outputs}:
            raise self.source.error(f"{quote(min(both))} is both input and output of {quote(name)}", made)
        declaration = Declaration(
            kind,
            name,
            inputs,
            self._atoms(domain, inputs, f"an input of {quote(name)}"),
            outputs,
            self._atoms(certified, inputs + outputs, f"an input or output of {quote(name)}"),
            tuple(self.source.word(fluents, at, "the name of a predicate") for at in range(len(fluents))),
        )
        self._warn_of_loose(inputs, declaration.domain, f":domain of {quote(name)}", entry)
        self._warn_of_loose(outputs, declaration.certified, f":certified of {quote(name)}", entry)
        return declaration

    def _function(self, kind: Kind, entry: Group) -> Declaration:
        source = self.source
        head = source.group(entry, 1, f"the {kind} and its variables in parentheses")
        name = source.word(head, 0, f"the name of the {kind}")
        inputs = read_variables(source, head, 1, self.types)
        if len(entry) > 3:
            raise source.expected(f"the parenthesis that closes {quote(name)}", entry, 3)
        group = source.group(entry, 2, "a condition in parentheses") if len(entry) == 3 else Group()
        domain = self._atoms(group, inputs, f"an input of {quote(name)}")
        self._warn_of_loose(inputs, domain, f"condition of {quote(name)}", entry)
        certified = (Atom(name, tuple(v.name for v in inputs)),) if kind == Kind.PREDICATE else ()
        return Declaration(kind, name, inputs, domain, certified=certified)

    def _atoms(self, group: Group, variables: Sequence[Variable], role: str) -> tuple[Atom, ...]:
        source, names = self.source, {variable.name for variable in variables}
        atoms = []
        for atom in operands(source, group, "an atom") if group.head == "and" else [group] if group else []:
            predicate = source.word(atom, 0, "a predicate")
            if predicate in (*CONNECTIVES, EQUALS) or predicate[0] in "?:":
                raise source.error(f"only atoms and 'and' are allowed here, not {quote(predicate)}", atom)
            terms = tuple(source.word(atom, at, "a variable or a constant") for at in range(1, len(atom)))
            for at, term in enumerate(terms, 1):
                if term[0] == "?" and term not in names:
                    raise source.error(f"{quote(term)} is not {role}", atom, at)
                if term[0] != "?" and term not in self.constants:
                    raise source.error(unknown("constant", term, self.constants), atom, at)
            atoms.append(Atom(predicate, terms))
        return tuple(atoms)

    def _warn_of_loose(
        self, variables: Sequence[Variable], atoms: Sequence[Atom], place: str, entry: Group
    ) -> None:
        used = {term for atom in atoms for term in atom.args}
        for variable in variables:
            if variable.name not in used and variable == Variable(variable.name):
                cause = f"{quote(variable.name)} is in no atom of the {place}"
                warnings.warn(str(self.source.error(cause, entry)), StreamWarning, stacklevel=1)

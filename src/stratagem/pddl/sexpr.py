"""Text as nested lists of lower-case words, and errors that point back into the text.

A `Source` parses into `Group`s. Words are plain strings and groups know only their offsets, so a line number
costs nothing until an error needs it: a place is a group, or a group and the index of one of its items.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from stratagem.errors import PDDLError, UnsupportedError
from stratagem.pddl.messages import printable, quote, shorten

MAX_CHARACTERS = 256 << 20
MAX_PARENTHESES = 100_000
"""How deep parentheses may nest."""
MAX_ERRORS = 100
"""How many errors are collected from one text."""

Poll = Callable[[], None]
"""Called every few milliseconds of long work, which it may end by raising."""
FilePath = str | os.PathLike[str]

_TOKEN = re.compile(r"\s*+(?:\(([^()]{0,4096}+)\)|(\()|(\))|([^()]{1,65536}+[^()\s]*+))")
_FLAT, _OPEN, _CLOSE = 1, 2, 3
_RUN = re.compile(r"(?:\s*+\([^()]++\)){2,4096}+")
_PLAIN_BYTES = bytes(range(32, 127)) + b"\t\n"
_BLANKS = "\ufeff\x1a"  # a byte order mark, and the end-of-file mark of DOS
_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
"""Word processors put these for the hyphen before a type, which would then be read as one more object."""
_CHARACTERS_BETWEEN_POLLS = 1 << 15
_STEPS_BETWEEN_POLLS = 2000


class Group(list["str | Group"]):
    """A parenthesised list, at `start:end` of its source's normalised text."""

    __slots__ = ("end", "start")
    start: int
    end: int

    @property
    def head(self) -> str:
        """The first item if it is a word, else the empty string."""
        return self[0] if self and isinstance(self[0], str) else ""


class Run(Group):
    """Stands, unparsed, for a sequence of groups that hold only words."""

    __slots__ = ()


class Pacer:
    """Calls `poll` once in so many steps of a few microseconds."""

    def __init__(self, poll: Poll | None) -> None:
        self._poll = poll
        self._steps_left = _STEPS_BETWEEN_POLLS

    def tick(self, steps: int = 1) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            self._steps_left = _STEPS_BETWEEN_POLLS
            if self._poll:
                self._poll()


class Source:
    """One text being read. If `errors` is a list, reported errors gather there instead of being raised."""

    def __init__(
        self, text: str, name: str, poll: Poll | None = None, errors: list[PDDLError] | None = None
    ) -> None:
        self.name = printable(name)
        self.errors = errors
        self.tick = Pacer(poll).tick
        if len(text) > MAX_CHARACTERS:
            raise _too_large(self.name)
        self._original = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        self.tick(len(text))
        self.text = re.sub(";.*", "", self._original).lower().replace("?", " ?")
        self.tick(len(text))
        self._refuse_unprintable()

    @classmethod
    def read(cls, path: FilePath, poll: Poll | None = None, errors: list[PDDLError] | None = None) -> Source:
        name, path = printable(os.fspath(path)), Path(path)
        try:
            if path.is_dir():
                raise PDDLError("this is a folder, not a file", name)
            if path.stat().st_size > MAX_CHARACTERS:
                raise _too_large(name)
            with path.open(encoding="utf-8", errors="replace") as file:
                text = file.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise PDDLError(f"cannot read this file: {error.strerror}", name) from None
        return cls(text, name, poll, errors)

    def parse(self, runs_in: str | None = None, within: Group | None = None) -> Group:
        """The top-level items of the text, or of the run `within`.

        Groups whose first word is `runs_in` may hold `Run`s, which their reader can take in bulk.
        """
        text, match = self.text, _TOKEN.match
        group = Group()
        group.start, group.end = (0, len(text)) if within is None else (within.start, within.end)
        position, end, next_poll = group.start, group.end, 0
        parents: list[Group] = []
        while True:
            if position > next_poll:
                next_poll = position + _CHARACTERS_BETWEEN_POLLS
                self.tick(_CHARACTERS_BETWEEN_POLLS)
            if runs_in and group and group[0] == runs_in and (token := _RUN.match(text, position, end)):
                run = Run()
                run.start, run.end = token.span()
                group.append(run)
            elif not (token := match(text, position, end)):
                break
            elif (kind := token.lastindex) == _FLAT:
                child = Group(token[_FLAT].split())
                child.start, child.end = token.start(_FLAT) - 1, token.end()
                group.append(child)
            elif kind == _OPEN:
                child = Group()
                child.start, child.end = token.start(_OPEN), end
                if len(parents) >= MAX_PARENTHESES:
                    raise self.error(f"parentheses nest deeper than the limit of {MAX_PARENTHESES:,}", child)
                group.append(child)
                parents.append(group)
                group = child
            elif kind == _CLOSE:
                if not parents:
                    raise self._stray_parenthesis(group, token.start(_CLOSE))
                group.end = token.end()
                group = parents.pop()
            else:
                group += token[0].split()
            position = token.end()
        if parents:
            raise self._missing_parenthesis([*parents, group][1], group)
        return group

    def line(self, group: Group, index: int | None = None) -> int:
        """The line on which a group starts, or its item at `index`."""
        return self._line_at(self._offset(group, index))

    def error(self, cause: str, group: Group, index: int | None = None) -> PDDLError:
        return self._error_at(cause, self._offset(group, index))

    def unsupported(self, construct: str, group: Group, index: int | None = None) -> PDDLError:
        """The error for a `construct`, named in the plural, that lies outside classical planning."""
        return self._error_at(f"{construct} are not supported", self._offset(group, index), UnsupportedError)

    def report(self, error: PDDLError) -> None:
        """Collect the error, so that the caller goes on reading, or else raise it."""
        if self.errors is None or len(self.errors) >= MAX_ERRORS - 1:
            raise error
        self.errors.append(error)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Report an error that the block raises."""
        try:
            yield
        except PDDLError as error:
            self.report(error)

    def word(self, group: Group, index: int, what: str) -> str:
        """The item at `index`, which must be a word. `what` describes it in an error."""
        if index < len(group) and isinstance(item := group[index], str):
            return item
        raise self.expected(what, group, index)

    def group(self, group: Group, index: int, what: str) -> Group:
        """The item at `index`, which must be a group. `what` describes it in an error."""
        if index < len(group) and isinstance(item := group[index], Group):
            return item
        raise self.expected(what, group, index)

    def expected(self, what: str, group: Group, index: int) -> PDDLError:
        if index >= len(group):
            return self._error_at(f"expected {what} before the closing parenthesis", group.end - 1)
        item = group[index]
        found = item if isinstance(item, str) else f"({item.head} ...)" if item else "()"
        return self.error(f"expected {what}, found {quote(found)}", group, index)

    def _offset(self, group: Group, index: int | None) -> int:
        start = end = group.start
        for item in group[: 0 if index is None else index + 1]:
            if isinstance(item, str):
                start = self.text.find(item, end)
                end = start + len(item)
            else:
                start, end = item.start, item.end
        return start

    def _line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    @cached_property
    def _lines(self) -> list[str]:
        return self._original.split("\n")

    def _error_at(self, cause: str, offset: int, kind: type[PDDLError] = PDDLError) -> PDDLError:
        self.tick(_STEPS_BETWEEN_POLLS)
        line = self._line_at(offset)
        return kind(cause, self.name, line, shorten(self._lines[line - 1].strip().replace("\t", " ")))

    def _missing_parenthesis(self, outermost: Group, innermost: Group) -> PDDLError:
        """Blame the first group that has swallowed a keyword, else the last that is open at the end."""
        stack = [(outermost, index) for index in reversed(range(len(outermost)))]
        while stack:
            self.tick()
            parent, index = stack.pop()
            if isinstance(item := parent[index], Group):
                keyword, belongs = item.head, parent is outermost
                stack += [(item, at) for at in range(len(item) - 1, 0, -1)]
            else:
                keyword, belongs = item, parent is outermost or parent.head.startswith(":")
            if keyword.startswith(":") and not belongs:
                line = self.line(parent, index)
                return self.error(
                    f"this parenthesis is not closed before {quote(keyword)} on line {line}", parent
                )
        return self.error("this parenthesis is never closed", innermost)

    def _stray_parenthesis(self, top: Group, offset: int) -> PDDLError:
        cause = "this closing parenthesis has no opening one"
        if len(top) > 1 and isinstance(top[0], Group) and top[0].head == "define":
            cause += f"; the definition already ended on line {self._line_at(top[0].end)}"
        return self._error_at(cause, offset)

    def _refuse_unprintable(self) -> None:
        """Outside comments, only printable text passes. So names are safe to print, and none is garbled."""
        unusual = self.text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES)
        refused = []
        for char in set(unusual.decode(errors="surrogatepass")):
            if char in _BLANKS:
                self.text = self.text.replace(char, " ")
            elif char == "\ufffd" or char in _DASHES or not (char.isprintable() or char.isspace()):
                refused.append(re.escape(char))
        if refused and (found := re.search(f"[{''.join(refused)}]", self.text)):
            if found[0] in "\0\ufffd":
                raise self._error_at("this is not UTF-8 text; save the file as UTF-8", found.start())
            hint = "; write a plain hyphen, '-'" if found[0] in _DASHES else ""
            raise self._error_at(f"unexpected character {quote(found[0])}{hint}", found.start())


def _too_large(name: str) -> PDDLError:
    return PDDLError(f"the file is larger than the limit of {MAX_CHARACTERS >> 20} MiB", name)

"""Wording that errors share. Users' text passes through here, so it is short and has no control codes."""

from bisect import bisect
from collections.abc import Iterable

_LONGEST_TEXT = 160
_MOST_CANDIDATES = 500


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str) -> str:
    return printable(text[:_LONGEST_TEXT]) + ("..." if len(text) > _LONGEST_TEXT else "")


def quote(name: str) -> str:
    return f"'{shorten(name)}'"


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` may be a typo for. Of very many, only its neighbours in order are tried."""
    from difflib import get_close_matches  # only errors pay for this import

    candidates = sorted(other for other in known if len(other) <= _LONGEST_TEXT)
    first = max(0, min(bisect(candidates, name) - _MOST_CANDIDATES // 2, len(candidates) - _MOST_CANDIDATES))
    close = get_close_matches(name[:_LONGEST_TEXT], candidates[first : first + _MOST_CANDIDATES], n=1)
    return close[0] if close else None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and suggest the nearest known name."""
    meant = nearest(name, known)
    return f"unknown {kind} {quote(name)}" + (f"; did you mean {quote(meant)}?" if meant else "")


def wrong_arity(name: str, wanted: int, given: int) -> str:
    return f"{quote(name)} takes {wanted} argument{'' if wanted == 1 else 's'}, not {given}"


def wrong_type(name: str, position: int, wanted: tuple[str, ...], term: str, types: tuple[str, ...]) -> str:
    return (
        f"argument {position + 1} of {quote(name)} must have type {shorten(' or '.join(wanted))}, "
        f"but {quote(term)} has type {shorten(', '.join(types))}"
    )

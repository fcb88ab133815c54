"""An action as users see it."""

from typing import Self

from stratagem.pddl.model import Action


def as_action(action: Action | str) -> Action:
    """An action given as a tuple or as its line in a plan, in any letter case."""
    if isinstance(action, str):
        return tuple(action.lower().strip().strip("()").split())
    return tuple(map(str.lower, action))


class Step(str):
    """An action, as its line in a plan: `Step(("stack", "a", "b")) == "(stack a b)"`."""

    __slots__ = ()

    def __new__(cls, action: Action | str) -> Self:
        words = as_action(action) if isinstance(action, str) else action
        return super().__new__(cls, f"({' '.join(words)})")

    @property
    def action(self) -> Action:
        return tuple(self[1:-1].split())

    @property
    def name(self) -> str:
        return self.action[0]

    @property
    def args(self) -> tuple[str, ...]:
        return self.action[1:]

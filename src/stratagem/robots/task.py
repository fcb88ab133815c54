"""A stream problem in a world, with what it takes to replay its plans."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stratagem.robots.replay import Replay
from stratagem.robots.trajectory import Command, Event, Move, Trajectory
from stratagem.robots.world import World
from stratagem.streams import PDDLProblem, Solution, from_gen_fn, solve

Action = tuple[str, Sequence[Any]]


def sampler(generate: Callable[..., Iterable[Any]]) -> Any:
    """A stream's procedure, from a function that yields its one output, or None for a failed attempt."""

    def rows(*inputs: Any, **fluents: Any) -> Iterator[tuple[Any] | None]:
        return (None if value is None else (value,) for value in generate(*inputs, **fluents))

    return from_gen_fn(rows)


def commanded(action: Action) -> Iterator[Move | Event]:
    """The steps of each `Command` among the action's arguments."""
    for argument in action[1]:
        yield from argument.steps if isinstance(argument, Command) else ()


@dataclass(frozen=True)
class Outcome:
    solution: Solution
    trajectory: Trajectory | None
    """It has passed the replay. None if there is no plan."""
    why: str
    """If there is no plan: the planner's diagnosis, and what the samplers failed on."""


@dataclass(frozen=True, eq=False)
class Task:
    world: World
    problem: PDDLProblem
    check_goal: Callable[[Replay], None]
    """Calls `require` on the finished replay, for each part of the goal."""
    steps: Callable[[Action], Iterable[Move | Event]] = commanded
    judges: Mapping[str, Callable[[Replay, Event], None]] = field(default_factory=dict)
    """A check for each kind of event that the task adds."""

    def solve(self, algorithm: str = "adaptive", max_time: float = 60.0, **options: Any) -> Outcome:
        """Takes the options of `stratagem.streams.solve`."""
        solution = solve(self.problem, algorithm, max_time=max_time, **options)
        if solution.plan is None:
            return Outcome(solution, None, f"{solution.diagnosis}\n{self.world.failures}".rstrip())
        trajectory = self.trajectory(solution.plan)
        self.replay(trajectory)
        return Outcome(solution, trajectory, "")

    def trajectory(self, plan: Iterable[Any]) -> Trajectory:
        return Trajectory.of(self.world, (step for action in plan for step in self.steps(action)))

    def replay(self, trajectory: Trajectory) -> Replay:
        """Raises `ReplayError` if the trajectory breaks a rule or misses the goal."""
        replay = Replay(self.world)
        replay.run(trajectory, self.judges)
        self.check_goal(replay)
        return replay

"""What searchers do: an episode of weighted A* on one problem, and the transitions that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from stratagem.budget import Budget
from stratagem.network.encoding import Encoder
from stratagem.network.graph import Graph
from stratagem.network.guide import Guide
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.search.loop import Outcome, Search
from stratagem.search.options import Options
from stratagem.search.planner import Planner
from stratagem.search.result import Status
from stratagem.search.strategy import weighted_astar
from stratagem.structs import Float32s, Int32s
from stratagem.task.space import INITIAL_STATE, StateSpace, list_actions, load, successor
from stratagem.task.state import State
from stratagem.task.task import Task
from stratagem.training.replay import Transition

ActionRow = list[int]
"""An action's schema and objects, as numbered by its task."""


@dataclass(frozen=True)
class Plan:
    actions: list[ActionRow]
    transitions: list[Transition]

    @property
    def cost(self) -> float:
        return self.transitions[0].achieved if self.transitions else 0.0


@dataclass(frozen=True)
class Episode:
    detours: list[Transition] = field(default_factory=list)
    """The edges that were taken and are not on the plan."""
    plan: Plan | None = None
    is_unsolvable: bool = False
    classical_plan: Plan | None = None
    """Found without the model, after its search had failed."""
    is_variation: bool = False
    """It began elsewhere than in the problem's initial state."""

    def transitions(self, with_dead_ends: bool) -> list[Transition]:
        plan = self.plan or self.classical_plan
        detours = [e for e in self.detours if with_dead_ends or (e.successor and e.successor.n_actions)]
        return detours + (plan.transitions if plan else [])


def run_episode(
    task: Task,
    vocabulary: Vocabulary,
    network: Network,
    parameters: Float32s,
    weight: float,
    max_expansions: int,
    budget: Budget,
) -> Episode:
    """Search until the first goal. The budget may raise."""
    space = StateSpace(task, budget, merge_twins=True)
    guide = Guide(network, parameters, vocabulary, space)
    expanded: dict[int, tuple[Graph, list[int]]] = {}

    def evaluate(search: Search) -> None:
        actions = search.actions[: search.n_actions]
        graph = guide.encoder.encode(actions)
        expanded[search.state] = graph, actions.tolist()
        guide.score(search, graph)

    search = Search(space, weighted_astar(weight), [evaluate])
    search.keeps_trail = True
    outcome = search.run(max_expansions)

    costs, edges = space.costs.tolist(), {}
    for state, action, child in search.trail[: search.expansions].tolist():
        graph, actions = expanded[state]
        after = expanded[child][0] if child in expanded else None  # only the goal is never expanded
        cost = vocabulary.step_cost(costs[action])
        edges[state, action] = Transition(graph, actions.index(action), cost, after)
    if outcome != Outcome.SOLVED:
        return Episode(list(edges.values()), is_unsolvable=outcome == Outcome.EXHAUSTED)
    steps = [edges.pop(edge) for edge in zip(search.path(), search.plan(), strict=False)]
    plan = make_plan([space.actions.row(action) for action in search.plan()], steps)
    return Episode(list(edges.values()), plan)


def plan_classically(
    failed: Episode, task: Task, vocabulary: Vocabulary, max_expansions: int, budget: Budget
) -> Episode:
    """Add what planning without a model finds: a first plan to learn from, or a proof that there is none."""
    planner = Planner(task, Options(max_expansions=max_expansions, threads=1), budget)
    for actions in planner.plans():
        schemas = {schema.name: index for index, schema in enumerate(task.program.schemas)}
        objects = {name: index for index, name in enumerate(task.objects)}
        rows = [[schemas[name], *(objects[arg] for arg in args)] for name, *args in actions]
        return replace(failed, classical_plan=retrace(task, vocabulary, rows, budget))
    return replace(failed, is_unsolvable=planner.status == Status.UNSOLVABLE)


def retrace(task: Task, vocabulary: Vocabulary, actions: Sequence[ActionRow], budget: Budget) -> Plan | None:
    """The transitions of a plan that was found elsewhere, or None if it is no plan for this task."""
    space = StateSpace(task, budget, merge_twins=True)
    encoder, state = Encoder(vocabulary, space), INITIAL_STATE
    steps: list[Transition] = []
    for schema, *objects in actions:
        load(space, state)
        list_actions(space)
        listed = space.applicable[: space.n_applicable]
        # The plan's action may be listed under other members of its objects' classes.
        leader = space.twins.leader
        shapes = [_shape(row[0], row[1:], leader) for row in map(space.actions.row, listed.tolist())]
        if (
            not all(0 <= obj < len(leader) for obj in objects)
            or (shape := _shape(schema, objects, leader)) not in shapes
        ):
            return None
        graph = encoder.encode(listed)
        action = space.action_of([schema, *objects])
        if steps:
            steps[-1] = steps[-1]._replace(successor=graph)
        steps.append(Transition(graph, shapes.index(shape), vocabulary.step_cost(space.costs[action]), None))
        state = successor(space, state, action)
    return make_plan(list(actions), steps) if State(space, state).is_goal else None


def _shape(schema: int, objects: list[int], leader: Int32s) -> tuple[int, list[int], list[int]]:
    """What symmetric actions share: the classes of their objects, and which of these repeat."""
    return schema, leader[objects].tolist(), [objects.index(obj) for obj in objects]


def make_plan(actions: list[ActionRow], steps: list[Transition]) -> Plan:
    achieved = list(accumulate(step.cost for step in reversed(steps)))[::-1]
    return Plan(actions, [step._replace(achieved=cost) for step, cost in zip(steps, achieved, strict=True)])

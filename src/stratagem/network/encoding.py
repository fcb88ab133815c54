"""Turns the loaded state of a space, with its goal and applicable actions, into the network's graph.

Node 0 is the world, which atoms without arguments name. Each class of interchangeable objects is one node,
weighted by its size: under a hard maximum its members would all get that node's embedding. Each action is a
node, tied to its arguments by an atom of its schema. Goal atoms are tagged as met or unmet.
"""

import math
from collections import defaultdict

import numpy as np

from stratagem.grounding.pruning import UnreachableError
from stratagem.heuristics.hints import IS_DEAD, Hints, give_hints, pruned_ground
from stratagem.heuristics.leads import Leads, find_leads
from stratagem.jit import kernel
from stratagem.network.graph import Graph
from stratagem.network.vocabulary import (
    ACTION,
    COST_FEATURE,
    GOAL_ROLES,
    N_LEAD_FEATURES,
    N_TAGS,
    Symbol,
    Vocabulary,
)
from stratagem.structs import Bools, Float32Rows, Float32s, Int32Rows, Int32s, Int64s, Struct, reserve
from stratagem.task.conditions import EQUAL, literals
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT
from stratagem.task.task import Atoms, Task

_WORLD = 0
_UNSEEN = 1 << 30
"""The channel of atoms that the network is not shown."""


class Encoder(Struct):
    space: StateSpace
    cost_scale: float
    arities: Int64s
    channels: Int32Rows
    """[n_predicates, 1 + len(GOAL_ROLES)]: the channel of a true atom, then of a goal atom in each role."""
    schema_channels: Int32s
    goal_atoms: Int32s
    """The ground atoms at any depth of the goal, and whether each is wanted false."""
    goal_is_negative: Bools

    tags: Int32Rows
    """[n_tagged, 2]: an object and the column of its tag."""

    nodes: Int32s
    """[n_objects]: the node of each object's class."""
    n_objects: int
    """The world and the classes."""
    shown: Int32Rows
    """[n_shown, 2]: each atom that names only leaders of classes, and its channel."""
    n_shown: int
    cursors: Int64s
    """[n_relations]: where each relation's next atom goes."""

    def __init__(self, vocabulary: Vocabulary, space: StateSpace) -> None:
        task, channels = space.task, vocabulary.channels
        goals = literals(task.program.goal)
        ground = dict.fromkeys(g for g in goals if g.predicate != EQUAL and all(t < 0 for t in g.terms))
        super().__init__(
            space=space,
            cost_scale=vocabulary.cost_scale,
            arities=vocabulary.arities,
            channels=[
                [
                    channels.get(Symbol(role, name, arity), _UNSEEN)
                    for role in (kind.name.lower(), *goal_roles)
                ]
                for name, arity, kind in task.predicates
                # A type or function may share its name with a predicate.
                for goal_roles in [GOAL_ROLES if kind > kind.STATIC else [""] * len(GOAL_ROLES)]
            ],
            schema_channels=[
                channels[Symbol(ACTION, s.name, len(s.precondition.variables))] for s in task.program.schemas
            ],
            goal_atoms=space.intern_atoms(Atoms.of([(g.predicate, *(~t for t in g.terms)) for g in ground])),
            goal_is_negative=[not goal.positive for goal in ground],
            tags=np.reshape(_tags(task, vocabulary.first_tag) if vocabulary.hints else [], (-1, 2)),
            nodes=np.zeros(len(task.objects)),
            shown=np.zeros((0, 2)),
            cursors=np.zeros(len(vocabulary.arities)),
        )
        self._leads = Leads(space, list(ground)) if vocabulary.leads else None
        self._n_relations, self._n_features = len(vocabulary.arities), vocabulary.n_features
        self._is_hopeless = False
        try:
            self.ground = pruned_ground(space) if vocabulary.hints else None
        except UnreachableError:
            self.ground, self._is_hopeless = None, True
        if self.ground:
            columns, n_hints = vocabulary.hint_columns
            self._hints = Hints(self.ground, [columns.get(name, ABSENT) for name, *_ in task.predicates])
            self._hint_columns = slice(vocabulary.first_tag + N_TAGS, vocabulary.first_tag + N_TAGS + n_hints)

    def encode(self, actions: Int32s) -> Graph:
        """The graph of the loaded state, whose `actions` were just listed."""
        counts = np.zeros(self._n_relations, np.int32)
        n_slots, n_objects = _count(self, actions, counts)
        atoms, weights = np.empty(n_slots, np.int32), np.ones(n_objects, np.float32)
        features = np.zeros((n_objects + len(actions), self._n_features), np.float32)
        _fill(self, actions, atoms, weights, features)
        if self._leads:
            _mark_leads(self._leads, actions, features)
        if self.ground:
            hints = features[:, self._hint_columns].copy()
            give_hints(self._hints, self.space.loaded, actions, self.nodes, hints)
            features[:, self._hint_columns] = hints
        return Graph(atoms, counts, weights, len(actions), features)

    @property
    def relaxed_length(self) -> int:
        """Of the state that was encoded last; 0 without hints."""
        return self._hints.length if self.ground else 0

    def dead_ends(self, graph: Graph) -> Bools:
        """For each action, whether the hints prove that no plan takes it."""
        if not self.ground:
            return np.full(graph.n_actions, self._is_hopeless)
        return graph.features[len(graph.weights) :, self._hint_columns.start + IS_DEAD] > 0


def _tags(task: Task, first_column: int) -> list[tuple[int, int]]:
    """A sort is a set of objects with the same static atoms of one argument, types included.

    Without tags, messages could not tell whether two things have the same colour, say, or direction.
    """
    traits: list[set[int]] = [set() for _ in task.objects]
    unary = task.static.starts[:-1][np.diff(task.static.starts) == 2]
    for predicate, obj in task.static.words[unary[:, None] + [0, 1]].tolist():
        traits[obj].add(predicate)
    sorts = defaultdict(list)
    for obj, own in enumerate(traits):
        sorts[frozenset(own)].append(obj)
    small = (sort for sort in sorts.values() if len(sort) <= N_TAGS)
    return [(obj, column) for sort in small for column, obj in enumerate(sort, first_column)]


@kernel
def _mark_leads(leads: Leads, actions: Int32s, features: Float32Rows) -> None:
    """The world learns that there are leads, each lead that it is one, and both their level."""
    level, column = find_leads(leads, actions), features.shape[1] - N_LEAD_FEATURES
    if level != ABSENT:
        features[_WORLD, column], features[_WORLD, column + 1] = 1, math.log1p(level)
        for index in range(len(actions)):
            if leads.is_lead[index]:
                node = len(features) - len(actions) + index
                features[node, column + 1], features[node, column + 2] = math.log1p(level), 1


@kernel
def _count(encoder: Encoder, actions: Int32s, counts: Int32s) -> tuple[int, int]:
    """Choose the nodes and atoms, and count each relation's. Returns the number of slots and of objects."""
    space, facts, leader = encoder.space, encoder.space.facts, encoder.space.twins.leader
    encoder.n_objects = _WORLD + 1
    for obj in range(len(leader)):
        encoder.nodes[obj] = encoder.n_objects if leader[obj] == obj else encoder.nodes[leader[obj]]
        encoder.n_objects += leader[obj] == obj

    reserve(encoder, "shown", facts.n_true + len(encoder.goal_atoms))
    words, starts, n_shown = facts.atoms.words, facts.atoms.starts, 0
    for index in range(-len(encoder.goal_atoms), facts.n_true):
        if index < 0:
            atom, is_negative = encoder.goal_atoms[~index], encoder.goal_is_negative[~index]
            role = 1 + 2 * is_negative + (facts.holds[atom] == is_negative)
        else:
            atom, role = facts.true[index], 0
        channel = encoder.channels[words[starts[atom]], role]
        is_shown = channel != _UNSEEN
        for word in range(starts[atom] + 1, starts[atom + 1]):
            is_shown &= leader[words[word]] == words[word]
        if is_shown:
            encoder.shown[n_shown, 0], encoder.shown[n_shown, 1] = atom, channel
            n_shown += 1
            if channel >= 0:
                counts[channel] += 1
    encoder.n_shown = n_shown
    for action in actions:
        counts[encoder.schema_channels[space.actions.words[space.actions.starts[action]]]] += 1

    n_slots = 0
    for relation in range(len(counts)):
        encoder.cursors[relation] = n_slots
        n_slots += counts[relation] * encoder.arities[relation]
    return n_slots, encoder.n_objects


@kernel
def _fill(encoder: Encoder, actions: Int32s, slots: Int32s, weights: Float32s, features: Float32Rows) -> None:
    space, nodes, cursors = encoder.space, encoder.nodes, encoder.cursors
    for obj in range(len(nodes)):
        weights[nodes[obj]] = space.twins.size[space.twins.leader[obj]]
    for obj, column in encoder.tags:
        features[nodes[obj], column] = 1

    words, starts = space.facts.atoms.words, space.facts.atoms.starts
    for index in range(encoder.n_shown):
        atom, channel = encoder.shown[index, 0], encoder.shown[index, 1]
        first, end = starts[atom] + 1, starts[atom + 1]
        node = nodes[words[first]] if first < end else _WORLD
        if channel < 0:
            features[node, ~channel] = 1
        else:
            slots[cursors[channel]] = node
            for word in range(first + 1, end):
                slots[cursors[channel] + word - first] = nodes[words[word]]
            cursors[channel] += encoder.arities[channel]

    words, starts = space.actions.words, space.actions.starts
    for index, action in enumerate(actions):
        first, node = starts[action], encoder.n_objects + index
        channel = encoder.schema_channels[words[first]]
        features[node, COST_FEATURE] = math.log((1 + space.costs[action] / encoder.cost_scale) / 2)
        slots[cursors[channel]] = node
        for word in range(first + 1, starts[action + 1]):
            slots[cursors[channel] + word - first] = nodes[words[word]]
        cursors[channel] += encoder.arities[channel]

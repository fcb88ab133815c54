"""Finds the *leads* of a state: the applicable actions that begin the shortest chains to unmet goals.

The work is bounded by the size of the state. So at a cost like its own, a network learns of goals that lie
beyond its layers, and through relations among three or more objects.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.heuristics.links import links_of
from stratagem.heuristics.regression import Regression, follow_links, identify, rows_of, start_from
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Struct, reserve
from stratagem.task.conditions import Literal
from stratagem.task.join import END_ATOM, ENTRY, FIRST_ATOM, FIRST_DELETE, RESUME, solve, spell
from stratagem.task.program import END_EFFECT, N_PARAMETERS, QUERY
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT

_LEAST_WORK, _WORK_FOR_AN_ATOM = 2000, 30


class Leads(Struct):
    regression: Regression
    goals: Int32Rows
    offers: Int32Rows
    """[n_offers, 2]: the position of an action, and the id of one of its effects."""
    n_offers: int
    is_lead: Bools
    """For each action."""

    def __init__(self, space: StateSpace, goals: Sequence[Literal]) -> None:
        regression = Regression(space, links_of(space.task), space.twins.leader)
        super().__init__(regression=regression, goals=rows_of(space, goals), offers=np.zeros((0, 2)))


@kernel
def find_leads(leads: Leads, actions: Int32s) -> int:
    """Mark the leads among the loaded state's actions. Returns the links in their chains, or ABSENT."""
    regression = leads.regression
    start_from(regression, leads.goals)
    _list_offers(leads, actions)
    level, done, work_left = 0, 0, _LEAST_WORK + _WORK_FOR_AN_ATOM * regression.space.facts.n_true
    while done < regression.n_wanted and work_left > 0:
        has_leads = False
        for offer in range(leads.n_offers):
            if regression.is_wanted[leads.offers[offer, 1]]:
                leads.is_lead[leads.offers[offer, 0]] = has_leads = True
        if has_leads:
            return level
        level, end = level + 1, regression.n_wanted
        while done < end and work_left > 0:
            work_left -= follow_links(regression, done, work_left)
            done += 1
    return ABSENT


@kernel
def _list_offers(leads: Leads, actions: Int32s) -> None:
    space, count = leads.regression.space, 0
    join, queries = space.join, space.program.code.queries
    reserve(leads, "is_lead", len(actions))
    for position, action in enumerate(actions):
        leads.is_lead[position] = False
        start = space.actions.starts[action]
        row = space.program.schema_rows[space.actions.words[start]]
        for i in range(row[N_PARAMETERS]):
            join.registers[i] = space.actions.words[start + 1 + i]
        for query in range(row[QUERY] + 1, row[END_EFFECT]):
            label = queries[query, ENTRY]
            while solve(join, label):
                for step in range(queries[query, FIRST_ATOM], queries[query, END_ATOM]):
                    effect = identify(
                        leads.regression, spell(join, step), step >= queries[query, FIRST_DELETE]
                    )
                    reserve(leads, "offers", count + 1)
                    leads.offers[count, 0], leads.offers[count, 1] = position, effect
                    count += 1
                label = queries[query, RESUME]
    leads.n_offers = count

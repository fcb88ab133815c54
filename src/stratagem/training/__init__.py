"""GSP: learning the cost to go of each action from the learner's own searches, without example plans.

The `trainer` draws a problem from the `curriculum`, and a searcher runs an `episode` of weighted A* on it.
Every edge that the search took becomes a transition in the `replay` buffer, from which the `learner` updates
the network. `validation` runs the greedy policy on held-out `problems` to choose the weights that are kept.
"""

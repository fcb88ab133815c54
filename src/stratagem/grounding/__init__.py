"""Tasks in propositional form, for heuristics and for quick successors.

`blueprint` turns a task's schemas, axioms and goal into queries for the join. `instances` runs them, first to
find what is reachable when deletes are ignored and then to spell out operators. `pruning` drops what cannot
matter, and lays the rest over a state space as a `ground.Ground`.
"""

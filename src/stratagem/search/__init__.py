"""Best-first search. `loop.Search` is the only loop: algorithms are strategies and evaluators for it."""

"""Problems as integer tables, and the states that they lead to.

`task.compile_task` codes a `Problem` once, and `queries` compiles its conditions for the `join`. Each search
then owns a `space.StateSpace`, which loads one state at a time into an indexed set of `facts` and joins
over it to find derived atoms, applicable actions and conditional effects.
"""

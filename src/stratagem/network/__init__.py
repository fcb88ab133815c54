"""The relational graph neural network, compiled forward and backward.

`network.Network` scores a `graph.Graph`. It joins graphs into a `batch`, and in each layer sends `messages`
from atoms to their arguments and updates the `nodes`, until the `readout` gives costs to go. Nodes and atoms
that are alike form `groups`, which are computed once. The arithmetic is in `matrices` and `vectors`, and
`architecture` lays out the one flat vector of parameters.
"""

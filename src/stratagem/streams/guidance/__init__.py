"""Learning which initial objects matter, and how streams behave. See docs/streams-learning.md.

An `outline` is what a model may see of a problem, and `graphs` turns it into the network's input.
A solved problem gives a `lesson`. `practice` alternates between solving and `fitting` the network to lessons.
In a solve, the model's `advice` only orders the work.
"""

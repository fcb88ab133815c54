"""PDDL as plain Python values: the reader, the writer and the plan checker."""

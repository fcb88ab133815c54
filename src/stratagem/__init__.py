"""Stratagem: a PDDL planner that gets better with experience."""

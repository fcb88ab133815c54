"""Estimates of the distance to the goal. All but novelty read the state that a `Ground` has loaded."""

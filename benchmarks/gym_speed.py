"""Steps a second of our Gymnasium environment and of PDDLGym, on random walks through PDDLGym's own problems.

    python benchmarks/gym_speed.py

It needs `pip install pddlgym`. Each step includes finding the applicable actions, which a walk needs.
PDDLGym is also timed on `step` alone.
"""

import random
import time
import warnings
from pathlib import Path

import pddlgym
from pddlgym.core import PDDLEnv as PeersEnv

from stratagem.integrations.gymnasium import PDDLEnv

FOLDER = Path(pddlgym.__file__).parent / "pddl"
DOMAINS = ["blocks_operator_actions", "hanoi_operator_actions", "gripper", "spannerlearning", "manylogistics"]
SECONDS, EPISODE = 1.0, 100


def ours(domain, problem, rng):
    env = PDDLEnv(domain, problem)
    while True:
        info = env.reset()[1]
        for _ in range(EPISODE):
            action = rng.choice(info["action_mask"].nonzero()[0])
            _, _, is_over, _, info = env.step(action)
            yield 0.0
            if is_over:
                break


def theirs(env, rng):
    """Yields the seconds that each step spent on finding the applicable actions."""
    while True:
        state = env.reset()[0]
        for _ in range(EPISODE):
            started = time.process_time()
            if not (actions := list(env.action_space.all_ground_literals(state))):
                break
            action = rng.choice(actions)
            listing = time.process_time() - started
            state, _, is_over, *_ = env.step(action)
            yield listing
            if is_over:
                break


def rates(steps):
    """Steps a second, with the listing of actions and without."""
    next(steps)
    started, count, listing = time.process_time(), 0, 0.0
    while (seconds := time.process_time() - started) < SECONDS:
        count, listing = count + 100, listing + sum(next(steps) for _ in range(100))
    return count / seconds, count / (seconds - listing)


def main():
    warnings.simplefilter("ignore")
    print(
        "| Domain | Stratagem | PDDLGym | Ratio | PDDLGym's `step` alone | Ratio |\n|---" + "|--:" * 5 + "|"
    )
    for name in DOMAINS:
        domain = FOLDER / f"{name}.pddl"
        peer = PeersEnv(str(domain), str(FOLDER / name), operators_as_actions=True, dynamic_action_space=True)
        peer.fix_problem_index(0)
        own = rates(ours(domain, peer.problems[0].problem_fname, random.Random(0)))[0]
        cells = [f"{rate:,.0f} | {own / rate:.0f}" for rate in rates(theirs(peer, random.Random(0)))]
        print(f"| {name.removesuffix('_operator_actions')} | {own:,.0f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

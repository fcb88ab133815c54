"""Estimates how many searchers one learner can serve, from the sizes and processor times of their work.

    python benchmarks/cluster_load.py DOMAIN PROBLEMS MODEL

No cluster is needed: each job is pickled, run and unpickled here, as it would be on a node.
"""

import pickle
import sys
from collections import Counter
from time import process_time

import numpy as np

import stratagem
from stratagem.budget import Budget
from stratagem.files import find_problems
from stratagem.network.network import Network
from stratagem.training.jobs import Job
from stratagem.training.learner import Learner
from stratagem.training.problems import read_exercises
from stratagem.training.replay import Replay
from stratagem.training.settings import Settings

UPDATES = 100


def main(domain, problems, model):
    model, rng, totals = stratagem.load_model(model), np.random.default_rng(0), Counter()
    settings, network = Settings().changed(model.settings), Network(model.architecture)
    exercises = read_exercises(stratagem.read_domain(domain), find_problems(problems, domain), print, int)
    replay = Replay(settings.replay_size)

    def timed(key, function, *args):
        started = process_time()
        result = function(*args)
        totals[key] += process_time() - started
        return result

    def search(sent):
        return pickle.dumps(pickle.loads(sent).solve(settings.episode_expansions, 0, network, Budget()))

    jobs = [Job(exercise.task, model.vocabulary, model.parameters, settings, rng) for exercise in exercises]
    search(pickle.dumps(jobs[0]))  # loads the kernels
    for job in jobs:
        sent = timed("messages", pickle.dumps, job)
        received = timed("search", search, sent)
        transitions = timed("messages", pickle.loads, received).transitions(True)
        replay.extend(transitions)
        totals.update(sent=len(sent), received=len(received), transitions=len(transitions))

    learner, size = Learner(network, model.parameters, settings), settings.replay_batch + settings.plan_batch
    for update in range(1 + UPDATES):
        timed("updates" if update else "loading", learner.update, replay.draw(size, rng), [])
    due = totals["transitions"] / settings.expansions_per_update * totals["updates"] / UPDATES
    each = {key: total / len(jobs) for key, total in totals.items()}
    print(f"An episode: {each['sent'] / 1e3:.0f} kB out, {each['received'] / 1e3:.0f} kB back, ", end="")
    print(f"{each['transitions']:.0f} transitions, {1e3 * each['search']:.1f} ms of search, ", end="")
    print(f"{1e3 * each['messages']:.1f} ms for the learner to pack and unpack")
    print(f"An update: {1e3 * totals['updates'] / UPDATES:.1f} ms")
    print(f"Searchers for one learner core: {totals['search'] / (due + totals['messages']):.1f}")
    print(f"If updates were free: {totals['search'] / totals['messages']:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

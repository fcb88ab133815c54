"""Learns five domains that no design choice has seen, and solves larger problems with the model and without.

    python -m benchmarks.untuned FOLDER [--domains ...] [--seconds 300]

Training has one worker, and all times are CPU seconds. Models and results go to FOLDER, and a run resumes.
"""

import argparse
import json
import random
import time
from itertools import pairwise, product
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import stratagem

SECONDS = 20
TRAINING_SIZES, TEST_SIZES = range(2, 10), (20, 40, 80, 160)

TOLLS = """
(define (domain tolls) (:requirements :typing :action-costs) (:types town parcel)
  (:predicates (van ?t - town) (road ?a ?b - town) (waits ?p - parcel ?t - town) (loaded ?p - parcel))
  (:functions (toll ?a ?b - town) (total-cost))
  (:action drive :parameters (?a ?b - town) :precondition (and (van ?a) (road ?a ?b))
    :effect (and (van ?b) (not (van ?a)) (increase (total-cost) (toll ?a ?b))))
  (:action take :parameters (?p - parcel ?t - town) :precondition (and (van ?t) (waits ?p ?t))
    :effect (and (loaded ?p) (not (waits ?p ?t)) (increase (total-cost) 1)))
  (:action leave :parameters (?p - parcel ?t - town) :precondition (and (van ?t) (loaded ?p))
    :effect (and (waits ?p ?t) (not (loaded ?p)) (increase (total-cost) 1))))"""

TRAY = """
(define (domain tray) (:requirements :adl) (:types room cup)
  (:predicates (waiter ?r - room) (in ?c - cup ?r - room) (on-tray ?c - cup))
  (:action go :parameters (?a ?b - room) :precondition (and (waiter ?a) (not (waiter ?b)))
    :effect (and (waiter ?b) (not (waiter ?a))
                 (forall (?c - cup) (when (on-tray ?c) (and (in ?c ?b) (not (in ?c ?a)))))))
  (:action raise :parameters (?c - cup ?r - room)
    :precondition (and (waiter ?r) (in ?c ?r) (not (on-tray ?c)))
    :effect (on-tray ?c))
  (:action set :parameters (?c - cup) :precondition (on-tray ?c) :effect (not (on-tray ?c))))"""

PIPES = """
(define (domain pipes) (:requirements :adl :derived-predicates) (:types joint)
  (:predicates (source ?a - joint) (pipe ?a ?b - joint) (open ?a ?b - joint) (wet ?a - joint))
  (:derived (wet ?b - joint) (or (source ?b) (exists (?a - joint) (and (open ?a ?b) (wet ?a)))))
  (:action open :parameters (?a ?b - joint) :precondition (and (pipe ?a ?b) (not (open ?a ?b)))
    :effect (open ?a ?b))
  (:action shut :parameters (?a ?b - joint) :precondition (open ?a ?b) :effect (not (open ?a ?b))))"""

LAWN = """
(define (domain lawn) (:requirements :typing) (:types patch)
  (:predicates (mower ?a - patch) (beside ?a ?b - patch) (mown ?a - patch))
  (:action mow :parameters (?a ?b - patch) :precondition (and (mower ?a) (beside ?a ?b))
    :effect (and (mower ?b) (mown ?b) (not (mower ?a)))))"""

FUEL = """
(define (domain fuel) (:requirements :typing) (:types island can crate)
  (:predicates (boat ?i - island) (full ?c - can) (lies ?k - crate ?i - island) (stowed ?k - crate))
  (:action sail :parameters (?a ?b - island ?c - can) :precondition (and (boat ?a) (full ?c))
    :effect (and (not (boat ?a)) (boat ?b) (not (full ?c))))
  (:action stow :parameters (?k - crate ?i - island) :precondition (and (boat ?i) (lies ?k ?i))
    :effect (and (stowed ?k) (not (lies ?k ?i))))
  (:action land :parameters (?k - crate ?i - island) :precondition (and (boat ?i) (stowed ?k))
    :effect (and (lies ?k ?i) (not (stowed ?k)))))"""


def names(kind, count):
    return {f"{kind}{number}": kind for number in range(count)}


def moves(predicate, things, places, rng):
    """Initial atoms and goals that put each thing in two different places."""
    ends = {thing: rng.sample(list(places), 2) for thing in things}
    return ([(predicate, thing, ends[thing][side]) for thing in things] for side in range(2))


def tolls(n, rng):
    """Action costs."""
    towns, parcels = names("town", n + 1), names("parcel", n)
    roads = {*pairwise(towns), *(tuple(rng.sample(list(towns), 2)) for _ in range(n))}
    prices = {
        road[::way]: price for road in sorted(roads) for price in [rng.randint(1, 9)] for way in (1, -1)
    }
    init, goal = moves("waits", parcels, towns, rng)
    init += [("van", "town0"), *(("road", *road) for road in prices)]
    init += [("=", ("toll", *road), price) for road, price in prices.items()]
    return towns | parcels, init, goal


def tray(n, rng):
    """Conditional effects."""
    rooms, cups = names("room", n), names("cup", n)
    init, goal = moves("in", cups, rooms, rng)
    return rooms | cups, [*init, ("waiter", "room0")], goal


def pipes(n, rng):
    """Derived predicates, and negative goals."""
    joints = list(names("joint", 2 * n))
    parents = {joint: rng.choice(joints[max(0, at - 4) : at]) for at, joint in enumerate(joints) if at}
    init = [("source", joints[0]), *(("pipe", a, b) for b, a in parents.items())]
    init += [("open", a, b) for b, a in parents.items() if rng.random() < 0.5]
    leaves = [joint for joint in parents if joint not in parents.values()]
    goal = [("wet", leaf) if rng.random() < 0.6 else ("not", ("wet", leaf)) for leaf in leaves]
    return dict.fromkeys(joints, "joint"), init, goal


def lawn(n, rng):
    """Long tours."""
    rows = rng.randint(2, 2 + int(n**0.5))
    patches = {at: "p{}-{}".format(*at) for at in product(range(rows), range(1 + 4 * n // rows))}
    pairs = [(a, b) for a, b in product(patches, repeat=2) if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1]
    start = rng.choice(list(patches.values()))
    init = [("mower", start), ("mown", start), *(("beside", patches[a], patches[b]) for a, b in pairs)]
    return dict.fromkeys(patches.values(), "patch"), init, [("mown", patch) for patch in patches.values()]


def fuel(n, rng):
    """Dead ends."""
    islands, crates = names("island", 2 + n // 3), names("crate", n)
    cans = names("can", 2 * len(islands) - 2)  # just enough to sail along all islands and back
    init, goal = moves("lies", crates, islands, rng)
    return islands | crates | cans, [*init, ("boat", "island0"), *(("full", can) for can in cans)], goal


DOMAINS = {tolls: TOLLS, tray: TRAY, pipes: PIPES, lawn: LAWN, fuel: FUEL}


def results(make, folder, seconds):
    """For each test problem, the cost and seconds with the model and without."""
    domain, rng = stratagem.parse_domain(DOMAINS[make]), random.Random(0)
    small = [stratagem.make_problem(domain, *make(n, rng)) for n in TRAINING_SIZES for _ in range(10)]
    large = [stratagem.make_problem(domain, *make(n, rng)) for n in TEST_SIZES for _ in range(2)]
    model = stratagem.learn(domain, small, time_limit=seconds, workers=1, on_warning=lambda _: None)
    model.save(folder / f"{make.__name__}.safetensors")
    runs = [
        [stratagem.plan(domain, p, m, time_limit=SECONDS, threads=1) for m in (model, None)] for p in large
    ]
    return {
        "training": model.checkpoint["seconds"],
        "runs": [[[r.cost, r.seconds] for r in two] for two in runs],
    }


def row(make, training, runs):
    both = [(own, other) for own, other in runs if own[0] and other[0]]
    cost = geometric_mean([own[0] / other[0] for own, other in both] or [1])
    solved = [sum(run[side][0] is not None for run in runs) for side in range(2)]
    seconds = [f"{sum(run[side][1] for run in runs):.1f}" for side in range(2)]
    cells = [make.__name__, make.__doc__.rstrip("."), f"{training:.0f}", *solved, f"{cost:.2f}", *seconds]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--domains", nargs="+", default=[make.__name__ for make in DOMAINS])
    parser.add_argument("--seconds", type=float, default=300, help="the most training for each model")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Domain | Has | Training, s | Solved | Without | Cost ratio | Seconds in all | Without |")
    print("|---|---" + "|--:" * 6 + "|")
    for make in (make for make in DOMAINS if make.__name__ in options.domains):
        if not (saved := options.folder / f"{make.__name__}.json").exists():
            with mock.patch("stratagem.clock.time", mock.Mock(monotonic=time.process_time)):
                saved.write_text(json.dumps(results(make, options.folder, options.seconds)))
        print(row(make, **json.loads(saved.read_text())), flush=True)


if __name__ == "__main__":
    main()

"""Times one update of the learner, compiled and with PyTorch on a device, as the network and batch grow.

    python benchmarks/device_speed.py [--device cuda]

The batch has the initial states of block-stacking problems with 10 to 40 blocks.
"""

import argparse
import random
import statistics
import time

from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.network.device import DeviceNetwork
from stratagem.network.encoding import Encoder
from stratagem.network.network import Network
from stratagem.task.space import INITIAL_STATE, StateSpace, list_actions, load
from stratagem.task.task import compile_task
from stratagem.training.learner import Learner
from stratagem.training.replay import Transition
from stratagem.training.settings import Settings
from stratagem.training.start import fresh_model

SHAPES = [(32, 6, 32), (32, 6, 256), (64, 12, 256), (128, 12, 256), (128, 12, 1024), (256, 24, 1024)]


def graph_of(problem, vocabulary):
    space = StateSpace(compile_task(problem))
    load(space, INITIAL_STATE)
    list_actions(space)
    return Encoder(vocabulary, space).encode(space.applicable[: space.n_applicable])


def milliseconds(learner, batch):
    """An update returns its results to the host, so it waits for the device."""
    times = []
    while len(times) < 5 or sum(times[2:]) < 1:
        started = time.perf_counter()
        learner.update(batch, [])
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[2:])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cuda")
    device, rng = parser.parse_args().device, random.Random(0)
    vocabulary = fresh_model(stacking_domain(), Settings(), 1.0, 0).vocabulary
    graphs = [graph_of(stacking_problem(rng.randint(10, 40), rng), vocabulary) for _ in range(1025)]
    transitions = [Transition(graph, 0, 1.0, graphs[index]) for index, graph in enumerate(graphs[1:])]
    print(f"| Width | Layers | Batch | Compiled, 4 threads, ms | {device}, ms | Ratio |\n{'|--:' * 6}|")
    for width, layers, size in SHAPES:
        settings = Settings(width=width, hidden=2 * width, layers=layers, target_period=1)
        model = fresh_model(stacking_domain(), settings, 1.0, 0)
        compiled, other = (
            milliseconds(Learner(network, model.parameters, settings), transitions[:size])
            for network in (Network(model.architecture, 4), DeviceNetwork(model.architecture, device))
        )
        print(f"| {width} | {layers} | {size} | {compiled:.1f} | {other:.1f} | {compiled / other:.1f} |")


if __name__ == "__main__":
    main()

import dataclasses
import itertools
import json
import pickle

import numpy as np
import pytest

from stratagem.network.architecture import Architecture
from stratagem.network.batch import SPAN
from stratagem.network.network import Network
from stratagem.network.optimizer import Adam
from tests.network import reference
from tests.network.reference import make_graph, random_graph, tables_of

ARITIES = (1, 2, 2, 3, 1, 5)
DEFAULT = Architecture(ARITIES)
PAPER = Architecture(ARITIES, aggregation="smooth_max", normalize=False, global_max=False, readout="pooled")
SETTINGS = [
    Architecture(
        ARITIES, n_features, 16, 2, 32, aggregation, normalize, global_max, readout, ("cost", "risk")
    )
    for n_features, aggregation, normalize, global_max, readout in itertools.product(
        (0, 3), ("max", "smooth_max"), (True, False), (True, False), ("dueling", "pooled")
    )
]
ODD_SHAPES = [
    Architecture(ARITIES, n_features=5, layers=3, shared=False),
    Architecture((2, 12), n_features=70, width=48, layers=2, hidden=112),
    Architecture((1, 2), width=64, layers=1, hidden=16, heads=tuple("abcdefghijklmnopq")),
]
EVERY = [DEFAULT, PAPER, *ODD_SHAPES, *SETTINGS]


def start(architecture, threads=1):
    rng, network = np.random.default_rng(0), Network(architecture, threads)
    return rng, network, network.initial_parameters(rng)


def mixed_graphs(rng, architecture):
    """Sparse, dense, without actions, and without atoms."""
    shapes = [(6, 3, 4), (4, 2, 110), (5, 0, 3), (1, 1, 0)]
    return [random_graph(rng, architecture, *shape) for shape in shapes]


def assert_close(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(
            result, wanted, rtol=2e-4, atol=2e-5 * max(1, np.abs(wanted).max(initial=0))
        )


def assert_gradient_matches_differences(rng, network, parameters, graphs, group_of):
    """Along one random direction within each group of tensors."""
    d_q, d_v = (rng.normal(size=result.shape) for result in network.forward(parameters, graphs))
    gradient = network.backward(d_q, d_v)

    def loss(point):
        q, v = reference.forward(network, point, graphs)
        return (q * d_q).sum() + (v * d_v).sum()

    directions = {}
    for name in network.named(parameters):
        direction = directions.setdefault(group_of(name), np.zeros(len(parameters)))
        view = network.named(direction)[name]
        view[:] = rng.normal(size=view.shape)
    for group, direction in directions.items():
        slope = (loss(parameters + 1e-9 * direction) - loss(parameters - 1e-9 * direction)) / 2e-9
        tolerance = 1e-3 * np.linalg.norm(gradient * direction) + 1e-4
        assert gradient @ direction == pytest.approx(slope, abs=tolerance), group


@pytest.mark.parametrize("architecture", EVERY)
def test_single_graphs_and_batches_match_the_reference(architecture):
    rng, network, parameters = start(architecture)
    graphs = mixed_graphs(rng, architecture)
    for graph in graphs:
        assert_close(network.score(parameters, graph), reference.score(network, parameters, graph))
    for record in (True, False):
        assert_close(
            network.forward(parameters, graphs, record), reference.forward(network, parameters, graphs)
        )


@pytest.mark.parametrize("architecture", EVERY)
def test_gradients_match_finite_differences(architecture):
    rng, network, parameters = start(architecture)
    graphs = mixed_graphs(rng, architecture)
    assert_gradient_matches_differences(rng, network, parameters, graphs, lambda name: name.split(".")[0])


@pytest.mark.parametrize("architecture", [DEFAULT, PAPER])
def test_each_tensors_gradient_is_right_when_symmetric_nodes_tie(architecture):
    rng, network, parameters = start(dataclasses.replace(architecture, arities=(1, 2, 2), layers=3))
    leaves = range(1, 5)
    tables = [[[0]], [[0, leaf] for leaf in leaves] * 2, [[leaf + 4, leaf] for leaf in leaves]]
    star = make_graph(network.architecture, tables, [1] * 5, n_actions=4)
    assert len(set(network.score(parameters, star)[0].ravel())) == 1
    assert_gradient_matches_differences(rng, network, parameters, [star], lambda name: name)


def forest(rng, architecture, n_objects):
    """A few short paths, with marks and features that repeat, so that nodes stay alike for some layers."""
    links = [[node, node + 1] for node in range(n_objects - 1) if rng.random() < 0.7]
    marks = rng.integers(n_objects, size=(2, 1))
    actions = [[n_objects + action, rng.integers(n_objects)] for action in range(4)]
    features = rng.random((n_objects + 4, architecture.n_features)) < 0.05
    return make_graph(architecture, [marks, links, actions], rng.integers(1, 3, n_objects), 4, features)


@pytest.mark.parametrize("architecture", SETTINGS)
def test_nodes_that_are_alike_within_and_across_graphs_lose_nothing(architecture):
    rng, network, parameters = start(dataclasses.replace(architecture, arities=(1, 2, 2), layers=3))
    graphs = [forest(rng, network.architecture, n_objects) for n_objects in (4, 4, 9, 30)]
    graphs.append(graphs[2])
    for record in (True, False):
        assert_close(
            network.forward(parameters, graphs, record), reference.forward(network, parameters, graphs)
        )
    assert_gradient_matches_differences(rng, network, parameters, graphs, lambda name: name.split(".")[0])


@pytest.mark.parametrize("aggregation", ["max", "smooth_max"])
def test_relations_of_several_spans(aggregation):
    rng, network, parameters = start(Architecture((1, 3), 1, 16, 2, 32, aggregation))
    tables = [rng.integers(300, size=(SPAN + 70, 1)), rng.integers(300, size=(SPAN, 3))]
    graphs = [make_graph(network.architecture, tables, [1] * 290, 10, rng.integers(40, size=(300, 1)) / 40)]
    assert_close(network.score(parameters, graphs[0]), reference.score(network, parameters, graphs[0]))
    assert_gradient_matches_differences(rng, network, parameters, graphs, lambda name: name.split(".")[0])


def test_a_pass_that_overflows_leaves_no_trace():
    rng, network, parameters = start(DEFAULT)
    graphs = mixed_graphs(rng, DEFAULT)
    expected = network.backward(*network.forward(parameters, graphs))
    assert np.isnan(network.backward(*network.forward(parameters * 1e30, graphs))).any()
    np.testing.assert_array_equal(network.backward(*network.forward(parameters, graphs)), expected)


@pytest.mark.parametrize("architecture", [DEFAULT, PAPER, dataclasses.replace(DEFAULT, n_features=2)])
def test_scores_ignore_the_order_of_nodes_and_atoms(architecture):
    rng, network, parameters = start(architecture)
    graph = random_graph(rng, architecture, 30, 20, 60)
    old = np.concatenate([rng.permutation(30), 30 + rng.permutation(20)])
    tables = [np.argsort(old)[rng.permutation(table)] for table in tables_of(architecture, graph)]
    shuffled = make_graph(architecture, tables, graph.weights[old[:30]], 20, graph.features[old])
    q, v = network.score(parameters, graph)
    assert_close(network.score(parameters, shuffled), (q[old[30:] - 30], v))


def test_a_weight_stands_for_copies_of_an_object():
    _, network, parameters = start(Architecture((1, 2)))
    copies = make_graph(network.architecture, [[[4]], [[0, 1], [0, 2], [0, 3]]], [1, 1, 1, 1], 1)
    merged = make_graph(network.architecture, [[[2]], [[0, 1]]], [1, 3], 1)
    assert_close(network.score(parameters, merged), network.score(parameters, copies))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_batch_of_many_chunks_equals_its_single_graphs(threads):
    rng, network, parameters = start(PAPER, threads)
    graphs = [random_graph(rng, PAPER, rng.integers(1, 90), rng.integers(30), 20) for _ in range(60)]
    graphs.insert(0, random_graph(rng, PAPER, 1500, 5, 300))
    q, v = network.forward(parameters, graphs)
    gradient = network.backward(np.ones_like(q), np.ones_like(v))
    assert_close(network.forward(parameters, graphs, record=False), (q, v))
    single, parts, summed = Network(PAPER), [], np.zeros(len(parameters))
    for graph in graphs:
        parts.append(single.forward(parameters, [graph]))
        summed += single.backward(*map(np.ones_like, parts[-1]))
    assert_close((q, v), map(np.concatenate, zip(*parts, strict=True)))
    assert np.linalg.norm(gradient - summed) < 1e-4 * np.linalg.norm(summed)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_do_not_change_a_score(threads):
    rng, network, parameters = start(DEFAULT, threads)
    tables = [rng.integers(250, size=(2001, arity)) for arity in ARITIES]
    graph = make_graph(DEFAULT, tables, [1] * 260, 40)
    for shared, alone in zip(
        network.score(parameters, graph), Network(DEFAULT).score(parameters, graph), strict=True
    ):
        np.testing.assert_array_equal(shared, alone)


def test_unrecorded_passes_leave_the_gradient_alone():
    rng, network, parameters = start(DEFAULT)
    q, v = network.forward(parameters, mixed_graphs(rng, DEFAULT))
    expected = network.backward(q, v)
    other, large = network.initial_parameters(rng), random_graph(rng, DEFAULT, 200, 9, 50)
    network.score(other, large)
    network.forward(other, [large], record=False)
    np.testing.assert_array_equal(network.backward(q, v), expected)


def test_no_graphs_give_no_scores():
    _, network, parameters = start(DEFAULT)
    assert [result.shape for result in network.forward(parameters, [], record=False)] == [(0, 1), (0, 1)]


def test_named_views_cover_the_parameters_once():
    _, network, parameters = start(dataclasses.replace(DEFAULT, n_features=3))
    visits = np.zeros_like(parameters)
    for view in network.named(visits).values():
        assert view.flags.c_contiguous
        view += 1
    assert (visits == 1).all()


def test_an_architecture_survives_json():
    assert Architecture(**json.loads(json.dumps(dataclasses.asdict(PAPER)))) == PAPER


@pytest.mark.parametrize(
    "bad", [{"width": 20}, {"hidden": 0}, {"arities": (0,)}, {"readout": "sum"}, {"layers": 0}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        dataclasses.replace(DEFAULT, **bad)


def test_parameters_of_another_network_are_refused():
    rng, network, parameters = start(DEFAULT)
    with pytest.raises(ValueError, match="parameters"):
        network.score(parameters[1:], random_graph(rng, DEFAULT, 3, 1, 2))


@pytest.mark.parametrize("change", [{"arities": (1, 2)}, {"n_features": 1}])
def test_a_graph_for_another_network_is_refused(change):
    rng, network, parameters = start(DEFAULT)
    graph = random_graph(rng, dataclasses.replace(DEFAULT, **change), 3, 1, 2)
    with pytest.raises(ValueError, match="relations and features"):
        network.score(parameters, graph)
    with pytest.raises(ValueError, match="relations and features"):
        network.forward(parameters, [graph])


def test_a_pickled_network_scores_alike():
    rng, network, parameters = start(DEFAULT, threads=2)
    graph = random_graph(rng, DEFAULT, 5, 3, 4)
    assert_close(
        pickle.loads(pickle.dumps(network)).score(parameters, graph), network.score(parameters, graph)
    )


@pytest.mark.parametrize("architecture", [DEFAULT, PAPER])
def test_it_learns_distances_along_a_chain(architecture):
    """Action `i` is tied to the chain's object `i`, and only object 0 is marked."""
    _, network, parameters = start(dataclasses.replace(architecture, arities=(1, 2, 2)))
    tables = [[[0]], [[i, i + 1] for i in range(11)], [[12 + i, i] for i in range(5)]]
    graph, wanted = make_graph(network.architecture, tables, [1] * 12, 5), np.arange(5.0)[:, None] + 1
    adam = Adam.start(parameters, max_norm=5)
    for _ in range(300):
        q, v = network.forward(parameters, [graph])
        adam.step(parameters, network.backward(q - wanted, np.zeros_like(v)), 1e-3)
    np.testing.assert_allclose(network.score(parameters, graph)[0], wanted, atol=0.3)

import numpy as np
import pytest

import stratagem
from stratagem.api.blocks import stacking_domain
from tests.network.test_network import DEFAULT, EVERY, assert_close, mixed_graphs, start

torch = pytest.importorskip("torch")
from stratagem.network.device import DeviceNetwork  # noqa: E402

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", EVERY)
def test_scores_and_gradients_are_those_of_the_compiled_network(architecture, device):
    rng, compiled, parameters = start(architecture)
    network, graphs = DeviceNetwork(architecture, device), mixed_graphs(rng, architecture)
    for some in (graphs, graphs[2:3], graphs[3:]):
        expected = compiled.forward(parameters, some)
        assert_close(network.forward(parameters, some), expected)
        network.forward(parameters, graphs, record=False)
        slopes = [rng.normal(size=result.shape) for result in expected]
        wanted = compiled.backward(*slopes)
        assert np.linalg.norm(network.backward(*slopes) - wanted) <= 1e-3 * np.linalg.norm(wanted)


@pytest.mark.parametrize("device", DEVICES)
def test_each_learner_goes_on_from_the_other(small_stacks, tmp_path, device):
    def learn(output, updates, device):
        options = {"workers": 1, "resume": True, "device": device, "on_warning": print}
        settings = {"max_updates": updates}
        return stratagem.learn(
            stacking_domain(), small_stacks, output=tmp_path / output, settings=settings, **options
        )

    first = [learn("a", 3, None), learn("b", 3, device)]
    second = [learn("a", 6, device), learn("b", 6, None)]
    for models in (first, second):
        one, other = (model.checkpoint_vectors["mean"] for model in models)
        assert np.linalg.norm(one - other) < 0.05 * np.linalg.norm(one)
    assert [model.checkpoint["updates"] for model in second] == [6, 6]


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "hpu"])
def test_a_missing_device_is_named(device):
    with pytest.raises(stratagem.InputError, match=f"the device '{device}' cannot be used"):
        DeviceNetwork(DEFAULT, device)

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import stratagem
from stratagem import InputError, ModelError, load_model
from stratagem.api.blocks import stacking_domain
from tests.network.test_encoding import port


def test_a_saved_model_comes_back_whole(stacking_model, tmp_path):
    stacking_model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.digest == stacking_model.digest
    for field in ("vocabulary", "architecture", "settings", "curve", "checkpoint"):
        assert getattr(loaded, field) == getattr(stacking_model, field)
    assert loaded.curve
    np.testing.assert_equal(loaded.checkpoint_vectors, stacking_model.checkpoint_vectors)
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_model_can_be_copied_and_pickled(stacking_model):
    assert pickle.loads(pickle.dumps(copy.deepcopy(stacking_model))).digest == stacking_model.digest


def test_the_metadata_is_standard_json(stacking_model, tmp_path):
    stacking_model.save(tmp_path / "m")
    with safetensors.safe_open(tmp_path / "m", "numpy") as file:
        metadata = json.loads(file.metadata()["stratagem"], parse_constant=pytest.fail)
    assert metadata["format_version"] == 1


@pytest.mark.parametrize("share", [0, 1e-6, 0.001, 0.5, 0.9999])
def test_a_cut_off_file_is_named(stacking_model, tmp_path, share):
    path = tmp_path / "cut.safetensors"
    stacking_model.save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ModelError, match=r"cut.safetensors: the file is cut off"):
        load_model(path)


def test_a_flipped_bit_is_found(stacking_model, tmp_path):
    stacking_model.save(tmp_path / "m")
    content = bytearray((tmp_path / "m").read_bytes())
    content[-4] ^= 1
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelError, match="checksum is wrong"):
        load_model(tmp_path / "m")


def test_other_files_are_refused(tmp_path):
    tensors = {"weight": np.zeros(3, np.float32)}
    safetensors.numpy.save_file(tensors, tmp_path / "foreign")
    with pytest.raises(ModelError, match="not a Stratagem model"):
        load_model(tmp_path / "foreign")
    safetensors.numpy.save_file(tensors, tmp_path / "newer", {"stratagem": '{"format_version": 99}'})
    with pytest.raises(ModelError, match="version 99 needs a newer Stratagem"):
        load_model(tmp_path / "newer")
    with pytest.raises(InputError, match="no such model file"):
        load_model(tmp_path / "missing")


def test_a_model_for_another_domain_says_what_differs(stacking_model):
    with pytest.raises(ModelError, match=r"another domain \('stacking'\).*lacks the action 'lift'"):
        stratagem.plan(port(0).domain, port(0), stacking_model)


def test_a_model_of_format_1_gives_the_values_that_it_gave_when_saved():
    model = load_model(Path(__file__).with_name("format-1.safetensors"))
    init = "(idle) (grounded a) (atop b a) (uncovered b) (grounded c) (uncovered c)"
    problem = stratagem.make_problem(stacking_domain(), "a b c", init, "(atop a b)")
    values = model.values(stratagem.initial_state(problem.domain, problem))
    assert values == pytest.approx({"(lift c)": 3.0945, "(lift-off b a)": 2.9011}, abs=1e-3)
    assert model.checkpoint["plans"]

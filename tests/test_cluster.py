import os
import signal
import socket
from pathlib import Path

import psutil
import pytest

import stratagem
from tests.manual import commands, run_command

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # loopback only
pytest.importorskip("ray")
from ray.cluster_utils import Cluster

pytestmark = pytest.mark.filterwarnings("ignore:training did not learn")


@pytest.fixture(scope="module")
def address():
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
    yield cluster.address
    cluster.shutdown()


def kill_a_busy_worker(killed):
    for child in psutil.Process().children(recursive=True):
        if not killed and child.status() != "zombie" and "".join(child.cmdline()).startswith("ray::_call"):
            child.send_signal(signal.SIGKILL)
            killed.append(child)


def test_training_gives_the_local_model_though_a_worker_is_killed(address, stacking_files):
    killed, options = [], {"workers": 2, "settings": {"max_updates": 300}}
    model = stratagem.learn(
        "domain.pddl", "small", cluster=address, on_progress=lambda _: kill_a_busy_worker(killed), **options
    )
    assert killed
    assert model.digest == stratagem.learn("domain.pddl", "small", **options).digest


def test_evaluation_loses_no_problem_though_a_worker_is_killed(address, stacking_files, stacking_model):
    Path("small/bad.pddl").write_text("\n(")
    killed, errors = [], []
    options = {"on_result": lambda _: kill_a_busy_worker(killed), "on_error": errors.append}
    options |= {"cluster": address, "anytime": True, "time_limit": 2}
    records = stratagem.evaluate("domain.pddl", ["large.pddl", "small"], "results", stacking_model, **options)
    assert killed
    assert [record["status"] for record in records] == ["solved"] * 11
    assert [error.source[-8:] for error in errors] == ["bad.pddl"]


def test_a_wrong_address_is_named(stacking_files):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(stratagem.InputError, match="cannot connect to the Ray cluster"):
            stratagem.learn("domain.pddl", "small", output="m", cluster="{}:{}".format(*closed.getsockname()))
    assert not Path("m").exists()


def test_the_documented_commands_run(address, stacking_files, stacking_model):
    stacking_model.save("model.safetensors")
    for line in commands("docs/integrations.md"):
        if "--cluster" in line:
            run_command(line.replace("HOST:6379", address))
    assert len(Path("results.jsonl").read_text().splitlines()) == 10
    assert stratagem.load_model("model.safetensors").checkpoint["updates"] == 5

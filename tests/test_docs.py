import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest

import stratagem
from stratagem.training.settings import Settings
from tests.manual import ROOT, blocks, commands, run_command

pytestmark = pytest.mark.filterwarnings("ignore:training did not learn")


@pytest.fixture
def folder(stacking_files, stacking_model):
    stacking_model.save("model.safetensors")
    shutil.copy("large.pddl", "huge.pddl")
    shutil.copy("small/p10.pddl", "problem.pddl")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/puzzles.md", "docs/integrations.md"])
def test_the_examples_in_python_run(folder, page, monkeypatch):
    monkeypatch.setattr(stratagem, "learn", partial(stratagem.learn, settings={"max_updates": 20}))
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
    assert names["result"].plan


@pytest.mark.parametrize("page", ["README.md", "docs/learning.md", "docs/search.md", "docs/puzzles.md"])
def test_the_commands_run(folder, page):
    Path("levels.txt").write_text("#####\n#@$.#\n#####\n")
    assert commands(page)
    for line in commands(page):
        run_command(line)


@pytest.mark.skipif(not find_spec("torch"), reason="needs the extra gpu")
def test_the_command_for_a_gpu_runs_on_any_device(folder):
    [line] = [line for line in commands("docs/integrations.md") if "--device" in line]
    run_command(line.replace("cuda", "cpu"))
    assert stratagem.load_model("model.safetensors").architecture.width == 128


def test_each_missing_extra_is_named():
    script = """
import importlib, sys
for extra, (library, module) in {
    "cluster": ("ray", "cluster"),
    "gpu": ("torch", "network.device"),
    "gymnasium": ("gymnasium", "integrations.gymnasium"),
    "report": ("matplotlib", "report"),
    "robots": ("mujoco", "robots"),
    "unified-planning": ("unified_planning", "integrations.unified_planning"),
}.items():
    sys.modules[library] = None
    try:
        importlib.import_module("stratagem." + module)
    except ImportError as error:
        print(f"stratagem[{extra}]" in str(error))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True"] * 6


def test_every_setting_is_documented():
    page = (ROOT / "docs/learning.md").read_text("utf-8")
    assert [name for name in vars(Settings()) if f"`{name}`" not in page] == []

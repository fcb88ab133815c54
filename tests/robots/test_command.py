import json
import re
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from stratagem import robots
from stratagem.cli import main
from tests.manual import commands, run_command

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as leaving:
            main(["robots", *command.split()])
        return (leaving.value.code, *capsys.readouterr())

    return run


def test_a_plan_is_printed_saved_and_animated(run):
    code, out, _ = run("rovers --size 1 --seed 3 --render plan.gif --trajectory plan.json --json")
    result = json.loads(out)
    assert (code, result["status"]) == (0, "solved")
    assert result["cost"] >= len(result["plan"]) > 0 < result["expansions"]
    assert "west/base_x" in json.loads(Path("plan.json").read_text())["joints"]
    with Image.open("plan.gif") as picture:
        first = picture.convert("RGB")
        picture.seek(picture.n_frames // 2)
        assert ImageChops.difference(first, picture.convert("RGB")).getbbox()
    code, out, _ = run("packed --size 1")
    assert (code, out.split()[0], out.splitlines()[-1][:8]) == (0, "(move", "; cost =")


def test_a_time_out_has_its_code(run):
    code, out, _ = run("packed --time-limit 0 --json")
    assert (code, json.loads(out)["plan"]) == (23, None)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("paked", "packed"),
        ("kitchen --task bake", "unknown task"),
        ("kitchen --size 2", "no --size"),
        ("packed --task cook", "only the kitchen"),
        ("packed --size 40", "no room"),
        ("packed --algorithm best", "unknown algorithm"),
        ("packed --render plan.mp4", ".gif"),
        ("packed --trajectory no/such.json", "cannot write"),
    ],
)
def test_bad_options_are_explained(run, command, message):
    code, _, err = run(command)
    assert (code, message in err) == (31, True)


def test_the_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / "robots.md").read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert [action.name for action in names["outcome"].solution.plan].count("stack") == 1
    assert "the gripper does not open wide enough" in capsys.readouterr().out
    assert {"plan.json", "plan.gif"} <= {file.name for file in tmp_path.iterdir()}


def test_the_reference_has_every_name():
    page = (DOCS / "robots-reference.md").read_text("utf-8")
    assert [name for name in robots.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_documented_commands_write_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in commands("docs/robots.md"):
        run_command(line)
    assert {path.name for path in tmp_path.iterdir()} == {"packed.gif", "cook.json"}

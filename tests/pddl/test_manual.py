import re
from pathlib import Path

from stratagem.pddl import validate_plan


def test_the_examples_run():
    manual = (Path(__file__).parents[2] / "docs" / "pddl.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert validate_plan(names["nearer"], ["(drive a b)"]).cost == 2

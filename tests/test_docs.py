import re
from pathlib import Path

import pytest

from stratagem.training.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("page", ["python.md", "puzzles.md", "integrations.md"])
def test_the_examples_in_python_run(stacking_files, stacking_model, page):
    stacking_model.save("model.safetensors")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["result"].plan


def test_every_setting_is_documented():
    page = (DOCS / "learning.md").read_text("utf-8")
    assert [name for name in vars(Settings()) if f"`{name}`" not in page] == []

import re
from pathlib import Path

from stratagem.training.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"


def test_the_examples_of_the_python_api_run(stacking_files):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["result"].status == "solved"


def test_every_setting_is_documented():
    page = (DOCS / "learning.md").read_text("utf-8")
    assert [name for name in vars(Settings()) if f"`{name}`" not in page] == []

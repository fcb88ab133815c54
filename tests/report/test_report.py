import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import stratagem

pytest.importorskip("matplotlib")
from stratagem.report import write_report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_runs_are_compared_on_one_self_contained_page(stacking_files, stacking_model):
    stacking_model.save("model")
    stratagem.evaluate("domain.pddl", "small", "with.jsonl", "model")
    stratagem.evaluate("domain.pddl", "small", "none.jsonl", time_limit=0)
    Path("none.jsonl").write_bytes(Path("none.jsonl").read_bytes()[:-20])
    write_report(["with.jsonl", "none.jsonl"], "report.html", "model")
    page = Page("report.html")
    assert {"with", "none", "10 of 10", "0 of 9", "9 timeout", "p10.pddl"} < set(page.texts)
    assert page.tags.count("svg") == 6
    assert all(link.startswith("#") for link in page.links)


def test_names_stay_text(stacking_files):
    name = "<script>alert('$x^{$')<b>&amp;"
    record = {"problem": name, "status": name, "cost": None, "seconds": 0, "expansions": 0}
    Path("a&lt;.jsonl").write_bytes(f"\r\n{json.dumps(record)}\r\n".encode())
    write_report(["a&lt;.jsonl"], "report.html")
    page = Page("report.html")
    assert "script" not in page.tags
    assert (page.texts.count(name), page.texts.count("a&lt;")) == (2, 1)


@pytest.mark.parametrize(
    ("results", "output", "message"),
    [
        ("missing", "r", "missing: cannot read"),
        ("large.pddl", "r", "large.pddl:1: "),
        ("r", "r", "overwrite"),
    ],
)
def test_bad_input_is_named(stacking_files, results, output, message):
    with pytest.raises(stratagem.InputError, match=message):
        write_report([results], output)


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['matplotlib'] = None; from stratagem.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "report", "a", "-o", "b"], capture_output=True)
    assert (done.returncode, b'pip install "stratagem[report]"' in done.stderr) == (31, True)

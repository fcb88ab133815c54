import random

import pytest

import stratagem
from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.pddl import format_domain, format_problem


@pytest.fixture(scope="session")
def small_stacks():
    rng = random.Random(0)
    return [stacking_problem(size, rng) for size in range(2, 8) for _ in range(5)]


@pytest.fixture(scope="session")
def stacking_model(small_stacks):
    return stratagem.learn(stacking_domain(), small_stacks, workers=1, settings={"max_updates": 1000})


@pytest.fixture
def stacking_files(tmp_path, monkeypatch, small_stacks):
    """The working folder gets domain.pddl, small/*.pddl and large.pddl."""
    (tmp_path / "small").mkdir()
    (tmp_path / "domain.pddl").write_text(format_domain(stacking_domain()))
    for number, problem in enumerate(small_stacks[:20:2], 1):
        (tmp_path / f"small/p{number}.pddl").write_text(format_problem(problem))
    (tmp_path / "large.pddl").write_text(format_problem(stacking_problem(12, random.Random(1))))
    monkeypatch.chdir(tmp_path)
    return tmp_path

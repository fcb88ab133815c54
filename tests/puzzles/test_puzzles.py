import random
from pathlib import Path

import pytest
from PIL import Image

import stratagem
from stratagem import InputError
from stratagem.cli import main
from stratagem.puzzles import import_puzzles, read_puzzles
from stratagem.puzzles.grid import DIRECTIONS, place_of
from tests.puzzles.simulators import MOVES, SIMULATORS

LEVELS = {
    "sokoban": "Title: Caf\xe9\n\n  ####\n###  #\n#+ * ##\n# $   #\n#     #\n#######\nAuthor: none\n",
    "tiles": "1 4 2 3 0 5 6 7 8\n",
    "witness": "Size: 1 2\nInit: 0 0\nGoal: 1 2\nColors: |0 0 1|0 1 2\n",
    "pushworld": "A M1 . G1+M2 .\n. M1 AW G1 .\n. . . . W\n",
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(puzzle, content):
    Path("level").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_puzzles(puzzle, "level"))


def run(command):
    with pytest.raises(SystemExit) as leaving:
        main(command.split())
    return leaving.value.code


def step_of(puzzle, action):
    if puzzle == "pushworld":
        return DIRECTIONS[action.args[0]]
    start, end = map(place_of, action.args[:0:-1] if puzzle == "tiles" else action.args[:2])
    return end[0] - start[0], end[1] - start[1]


@pytest.mark.parametrize("puzzle", SIMULATORS)
def test_an_encoding_has_the_moves_and_goals_of_the_rules(puzzle):
    n_goals = 0
    for seed in range(25):
        rules = SIMULATORS[puzzle](random.Random(seed))
        [problem] = read(puzzle, rules.text)
        queue, seen = [(rules.start, stratagem.initial_state(problem.domain, problem))], {rules.start}
        for direct, state in queue:
            assert state.is_goal == rules.is_goal(direct)
            n_goals += state.is_goal
            successors = {step: after for step in MOVES if (after := rules.move(direct, step))}
            assert sorted(step_of(puzzle, action) for action in state.actions) == sorted(successors)
            for action in state.actions:
                if (after := successors[step_of(puzzle, action)]) not in seen and len(seen) < 200:
                    seen.add(after)
                    queue.append((after, state.apply(action)))
    assert n_goals >= 10


@pytest.mark.parametrize("puzzle", LEVELS)
def test_files_as_people_save_them_give_the_same_levels(puzzle):
    text = LEVELS[puzzle]
    variants = [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode("latin-1"),
        "\n\n" + text.swapcase().replace("\n", " \t\n") + "\n\n",
        text.rstrip(),
    ]
    assert all(read(puzzle, variant) == read(puzzle, text) for variant in variants)


@pytest.mark.parametrize(
    ("puzzle", "text", "message"),
    [
        ("sokoban", "; 0\n#####\n#@$x#\n#####", "3: 'x' is none of"),
        ("sokoban", "#####\n#@$.#\n#@  #\n#####", "3: the level needs one player, and has 2"),
        ("sokoban", "\n#####\n#@$ #\n#####", r"2: the level's boxes \(1\) and targets \(0\)"),
        ("sokoban", "#####\n#@$.#\n## ##", "3: the wall is open in column 3"),
        ("sokoban", "#" * 300, "1: the level is larger than the limit"),
        ("sokoban", "1 2 3 0", "1: the file has no sokoban level"),
        ("tiles", "1 2 3 0\n1 2 0", "2: a board needs"),
        ("tiles", "1 2 2 0", "1: each number .* 3 does not"),
        ("tiles", "1 2 \x1b 0", r"1: expected a whole number, found '\\x1b'"),
        ("witness", "Size: 1 1\nInit: 0 0\nColors:", "1: the panel has no Goal"),
        ("witness", "Size: 1 1\nInit: 0 0\nGoal: 2 0\nColors:", "3: 2 0 lies outside"),
        ("witness", "Size: 1 1\nInit: 0 0\nGoal: 1 0\nColors: |0 0", "4: each entry of Colors"),
        ("witness", "Size: 1 1\nStart: 0 0", "2: expected Size"),
        ("witness", "(((1 1) (0 0) (1 1) (1))\n((1 1) (0 0) (1 1) (1 2)))", "2: panel 2: 1 cells need"),
        ("witness", "(((1 1) (0 0) (1 1) (1))\n((1 1) (0 0)", "2: panel 2 is not of the form"),
        ("pushworld", "A .\n\n. . .", "3: this row has 3 cells"),
        ("pushworld", "A X", "1: 'X' is none of"),
        ("pushworld", "M1 G1", "1: the puzzle has no agent"),
        ("pushworld", "A .\n. G1", "2: the goal G1 has no object M1"),
        ("pushworld", "A M1\nG1 G1", "2: the goal G1 is not shaped like M1"),
        ("pushworld", "A+M1 G1", "1: the things in A.M1 cannot share"),
    ],
)
def test_a_malformed_level_gets_its_file_line_and_cause(puzzle, text, message):
    Path("level").write_text(text)
    with pytest.raises(InputError, match=f"^level:{message}"):
        import_puzzles(puzzle, ["level"], "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("puzzle", LEVELS)
def test_import_plan_and_show(puzzle):
    Path("My Level.txt").write_text(LEVELS[puzzle], "utf-8")
    assert import_puzzles(puzzle, ["My Level.txt"], "out") == 1
    [problem] = Path("out/problems").iterdir()
    assert run(f"plan out/domain.pddl {problem} -o plan --search optimal") == 0
    n_steps = len(Path("plan").read_text().splitlines()) - 1
    assert run(f"show out/domain.pddl {problem} -o still.png") == 0
    assert run(f"show out/domain.pddl {problem} plan -o film.gif") == 0
    with Image.open("still.png") as still, Image.open("film.gif") as film:
        assert (still.n_frames, film.n_frames, still.size) == (1, n_steps + 1, film.size)
    assert run(f"show out/domain.pddl {problem} -o still.txt") == 31


def test_an_import_loses_no_level_and_changes_no_file():
    for folder, board in (("train", "1 0 2 3"), ("test", "2 1 0 3")):
        Path(folder).mkdir()
        Path(folder, "0.txt").write_text(f"{board}\n{board}")
    assert run("import tiles train/0.txt test/0.txt -o both") == 0
    assert len(list(Path("both/problems").iterdir())) == 4
    assert [run(f"import tiles {folder}/0.txt -o one") for folder in ("train", "train", "test")] == [0, 0, 31]


def test_other_domains_are_not_drawn(stacking_files):
    assert run("show domain.pddl large.pddl -o picture.png") == 31

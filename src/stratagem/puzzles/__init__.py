"""Four puzzles as PDDL: their own file formats, encodings that state only the rules, and pictures.

The planner and the learner know nothing of this package.
"""

from stratagem.puzzles.catalogue import PUZZLES, import_puzzles, read_puzzles
from stratagem.puzzles.pictures import show

__all__ = ["PUZZLES", "import_puzzles", "read_puzzles", "show"]

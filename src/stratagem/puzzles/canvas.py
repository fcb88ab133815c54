"""Drawing on a grid. Places may be fractions, and name the middle of what is drawn there."""

from collections.abc import Collection, Iterable

from PIL import Image, ImageDraw, ImageFont

from stratagem.pddl.model import GroundAtom
from stratagem.puzzles.grid import Place, place_of, steps

Point = tuple[float, float]

WALL, FLOOR, PLAYER, GOAL = "#3d4455", "#f3efe6", "#1f77d0", "#2e9e5b"
PALETTE = ("#e08e2b", "#8e5fc7", "#d1495b", "#17a2a2", "#8c6d46", "#d669b0", "#7a9a22")
_LONGEST_SIDE, _LARGEST_CELL, _SMALLEST_CELL = 720, 48, 4
"""In pixels."""
_OVERSAMPLING = 2


class Canvas:
    """It has room for the given places, and a border of one more."""

    def __init__(self, places: Collection[Place]) -> None:
        rows, columns = zip(*places or [(0, 0)], strict=True)
        self._origin = min(rows) - 1.5, min(columns) - 1.5
        n_rows, n_columns = max(rows) - min(rows) + 3, max(columns) - min(columns) + 3
        fitting = _LONGEST_SIDE // max(n_rows, n_columns)
        self._unit = _OVERSAMPLING * min(max(fitting, _SMALLEST_CELL), _LARGEST_CELL)
        self._image = Image.new("RGB", (self._unit * n_columns, self._unit * n_rows), WALL)
        self._draw = ImageDraw.Draw(self._image)

    def image(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)

    def square(self, at: Point, colour: str, size: float = 1.0, rounding: float = 0.0) -> None:
        self.bar(at, at, colour, size, rounding)

    def disc(self, at: Point, colour: str, size: float) -> None:
        self._draw.ellipse(self._box(at, at, size), colour)

    def bar(self, start: Point, end: Point, colour: str, size: float, rounding: float = 0.0) -> None:
        self._draw.rounded_rectangle(self._box(start, end, size), round(rounding * self._unit), colour)

    def shape(self, places: Collection[Place], colour: str, size: float) -> None:
        """Squares that are joined where they are neighbours."""
        for place in places:
            self.square(place, colour, size)
        for place, neighbour, _ in steps(places, places):
            self.bar(place, neighbour, colour, size)
            if all((place[0] + i, place[1] + j) in places for i, j in ((0, 1), (1, 0), (1, 1))):
                self.bar(place, (place[0] + 1, place[1] + 1), colour, size)

    def text(self, at: Point, text: str) -> None:
        font = ImageFont.load_default(self._unit * 0.45)
        self._draw.text(self._box(at, at, 0)[:2], text, "white", font, anchor="mm")

    def _box(self, start: Point, end: Point, size: float) -> tuple[int, int, int, int]:
        top, left, bottom, right = (
            round(self._unit * (choose(start[axis], end[axis]) - self._origin[axis] + margin))
            for choose, margin in ((min, -size / 2), (max, size / 2))
            for axis in (0, 1)
        )
        return left, top, right, bottom


def places_with(atoms: Iterable[GroundAtom], *start: str) -> set[Place]:
    """The places that end the atoms which begin so."""
    return {place_of(atom[-1]) for atom in atoms if atom[: len(start)] == start}

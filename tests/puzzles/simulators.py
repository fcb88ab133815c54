"""The rules of each puzzle, written directly, and random levels. A move is a pair of steps in row and column.

Each has `text` (its level file), `start`, `move(state, step)` (None if illegal) and `is_goal(state)`.
"""

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def add(place, step):
    return place[0] + step[0], place[1] + step[1]


def grid(n_rows, n_columns):
    return [(row, column) for row in range(n_rows) for column in range(n_columns)]


class Sokoban:
    def __init__(self, rng):
        inner = [add(place, (1, 1)) for place in grid(3, 4)]
        self.floor = rng.sample(inner, 10)
        player, *boxes = rng.sample(self.floor, rng.randint(2, 3))
        self.targets = frozenset(rng.sample(self.floor, len(boxes)))
        self.start = player, frozenset(boxes)

        def symbol(place):
            pair = "@+" if place == player else "$*" if place in boxes else " ."
            return pair[place in self.targets] if place in self.floor else "#"

        self.text = "; 0\n" + "\n".join("".join(symbol((r, c)) for c in range(6)) for r in range(5))

    def move(self, state, step):
        player, boxes = add(state[0], step), state[1]
        if player in boxes:
            beyond = add(player, step)
            if beyond in boxes or beyond not in self.floor:
                return None
            boxes = boxes - {player} | {beyond}
        return (player, boxes) if player in self.floor else None

    def is_goal(self, state):
        return state[1] == self.targets


class Tiles:
    def __init__(self, rng):
        self.side = rng.choice([2, 3, 5])
        self.start = tuple(range(self.side**2))
        for _ in range(10):
            self.start = self.move(self.start, rng.choice(MOVES)) or self.start
        self.text = " ".join(map(str, self.start))

    def move(self, state, step):
        board, blank = list(state), state.index(0)
        row, column = add(divmod(blank, self.side), step)
        if not (0 <= row < self.side and 0 <= column < self.side):
            return None
        board[blank], board[row * self.side + column] = board[row * self.side + column], 0
        return tuple(board)

    def is_goal(self, state):
        return list(state) == sorted(state)


class Witness:
    def __init__(self, rng):
        size = rng.choice([(2, 3), (3, 2), (1, 3)])
        self.corners = grid(size[0] + 1, size[1] + 1)
        self.colours = {cell: rng.choice([0, 0, 1, 1, 2, 3]) for cell in grid(*size)}
        start, self.exit = rng.sample(self.corners, 2)
        self.start = (start,)
        pairs = [f"{row} {column}" for row, column in (size, start, self.exit)]
        if rng.random() < 0.5:
            self.text = "((({}) ({}) ({}) ({})))".format(*pairs, " ".join(map(str, self.colours.values())))
        else:
            entries = "".join(f"|{r} {c} {colour}" for (r, c), colour in self.colours.items() if colour)
            self.text = "Size: {}\nInit: {}\nGoal: {}\nColors: {}\n".format(*pairs, entries)

    def move(self, path, step):
        tip = add(path[-1], step)
        return (*path, tip) if tip in self.corners and tip not in path else None

    def is_goal(self, path):
        # In doubled coordinates, an edge has the same middle as the pair of cells that it parts.
        cuts = {add(one, other) for one, other in zip(path, path[1:], strict=False)}  # noqa: RUF007
        for cell in self.colours:
            region = [cell]
            for member in region:
                for other in (add(member, step) for step in MOVES):
                    is_cut = add(add(member, other), (1, 1)) in cuts
                    if other in self.colours and other not in region and not is_cut:
                        region.append(other)
            if len({self.colours[member] for member in region} - {0}) > 1:
                return False
        return path[-1] == self.exit


class PushWorld:
    def __init__(self, rng):
        self.floor = grid(5, 5)
        free, bodies = rng.sample(self.floor, 25), []
        cells = {place: [] for place in self.floor}
        self.floor.remove(wall := free.pop())
        cells[wall].append("W")
        for name in ("A", "M1", "M2", "M3"):
            first = free.pop()
            others = [place for place in free if max(abs(place[0] - first[0]), abs(place[1] - first[1])) == 1]
            bodies.append(frozenset([first, *others[: rng.randint(0, 2)]]))
            free = [place for place in free if place not in bodies[-1]]
            for place in bodies[-1]:
                cells[place].append(name)
        self.agent_walls = rng.sample([place for place in self.floor if place not in bodies[0]], 2)
        shifted = frozenset(add(place, (0, 1)) for place in bodies[1])
        self.target = shifted if shifted <= cells.keys() else bodies[1]
        for name, places in (("AW", self.agent_walls), ("G1", self.target)):
            for place in places:
                cells[place].append(name)
        self.start = tuple(bodies)
        self.text = "\n".join(" ".join("+".join(cells[r, c]) or "." for c in range(5)) for r in range(5))

    def move(self, bodies, step):
        after, moving = list(bodies), [0]
        for index in moving:
            after[index] = frozenset(add(place, step) for place in bodies[index])
            moving += [i for i, body in enumerate(bodies) if i not in moving and body & after[index]]
        if after[0].intersection(self.agent_walls) or not all(body.issubset(self.floor) for body in after):
            return bodies
        return tuple(after)

    def is_goal(self, bodies):
        return bodies[1] == self.target


SIMULATORS = {"sokoban": Sokoban, "tiles": Tiles, "witness": Witness, "pushworld": PushWorld}

"""Searches for the values of a skeleton's variables, over pools of samples that grow on demand.

Each *pass* is a depth-first search with conflict-directed backjumping (Prosser, 1993), in which a variable
may use only so many samples of an instance. When a pass fails, the variables whose limit was to blame get a
wider one. Samplers and tests are called only when no known value will do, and never again for the same thing.

Shallow variables go first, so motions are planned last. Of equals, the one with fewest values left does.
"""

from collections.abc import Mapping
from itertools import groupby

from stratagem import clock
from stratagem.streams.knowledge import Instance, Knowledge
from stratagem.streams.skeleton import Skeleton
from stratagem.streams.stream import Names, bind_fact
from stratagem.streams.variables import UNSET, Constraint, Pool, Variable, Verdicts, constraint_problem

_WIDENING = 1.5
_STEPS_BETWEEN_CLOCKS = 64
_FIRST_WIDTH, _WIDTH_OF_OTHERS = 4, 2
"""In polishing: of the variable that is changed, and of those that depend on it."""
_FIRST_GAIN, _LEAST_GAIN = 0.05, 0.001
"""As shares of the cost that can vary. After the least, any gain will do."""
_SUSPICIOUS = 4
"""A sampler or test that has failed so often, and never succeeded, is tried before the others."""


class Binder:
    def __init__(self, skeleton: Skeleton, knowledge: Knowledge, max_level: float) -> None:
        self.skeleton, self._knowledge, self._max_level = skeleton, knowledge, max_level
        self._variables, self._constraints = constraint_problem(skeleton)
        self._everything = (1 << len(self._variables)) - 1
        self.binding: dict[str, str] = {}
        self.is_exhausted = False
        self.n_passes = 0
        self._tiers: list[list[Variable]] = []
        self._stack: list[Variable] = []
        self._assigned = 0
        self._conflict: int | None = None
        """The variables to blame for the last failure. Above them, those whose width is to blame."""
        self._base_cost = 0.0
        self._has_drawn = False

    @property
    def suspicion(self) -> int:
        """The most failures of any sampler or test that has never succeeded."""
        return max((failures for failures, _ in self._hopeless()), default=0)

    @property
    def promise(self) -> float:
        """The plan's cost if every function had the least value that it has had, or else 0."""
        return self._base_cost + sum(c.weight * c.least for c in self._constraints if c.least)

    def run(self, cost_bound: float, deadline: float, max_passes: float) -> bool:
        """Go on until `binding` is complete and costs less than the bound, or else a limit is reached."""
        if not (self._tiers or self.is_exhausted or self._begin()):
            self.is_exhausted = True
        self.is_exhausted |= self._base_cost >= cost_bound
        steps = 0
        while not self.is_exhausted:
            variable = self._select() if self._conflict is None else self._jump_back(self._conflict)
            if variable is None and self._conflict is None:
                self._conflict = self._everything
                return True
            if variable is None:
                self._end_pass()
                if self.n_passes >= max_passes:
                    break
            elif (row := self._next_row(variable)) == UNSET:
                self._conflict = self._culprits(variable)
            else:
                self._assign(variable, row, cost_bound)
            steps += 1
            if steps >= _STEPS_BETWEEN_CLOCKS or self._has_drawn:
                steps, self._has_drawn = 0, False
                self._knowledge.budget.check()
                if clock.now() > deadline:
                    break
        return False

    def _begin(self) -> bool:
        knowledge, skeleton = self._knowledge, self.skeleton
        if not all(c.scope or knowledge.outcome(c.call, {}) for c in self._constraints):
            return False
        outputs = {name for variable in self._variables for name in variable.call.outputs}
        fixed = (term for term in skeleton.terms if outputs.isdisjoint(term[1:]))
        self._base_cost = skeleton.fixed_cost + sum(map(knowledge.value, fixed))
        for constraint in self._constraints:
            if len(constraint.variables) == 1:
                constraint.variables[0].checks.append(Verdicts(constraint))
        self._start_pass()
        return True

    def _hopeless(self) -> list[tuple[int, int]]:
        """The failures and the variables of each sampler and test that has never succeeded."""
        found = [(variable.n_draws, variable.bit) for variable in self._variables if not variable.rows]
        return found + [(c.n_failed, c.scope) for c in self._constraints if not c.n_passed]

    def _start_pass(self) -> None:
        urgent = 0
        for failures, scope in self._hopeless():
            urgent |= scope if failures >= _SUSPICIOUS else 0
        for variable in self._variables:
            urgent |= variable.ancestors if variable.bit & urgent else 0
            variable.pool = None

        def tier(variable: Variable) -> tuple[bool, float, int]:
            return not variable.bit & urgent, variable.call.stream.rank, variable.depth

        self._tiers = [list(group) for _, group in groupby(sorted(self._variables, key=tier), tier)] or [[]]
        self._conflict = None

    def _end_pass(self) -> None:
        self.n_passes += 1
        self.is_exhausted = not self._widen()
        self._start_pass()

    def _widen(self) -> bool:
        narrow = (self._conflict or 0) >> len(self._variables)
        for variable in self._variables:
            if variable.bit & narrow:
                variable.width = max(variable.width + 1, int(variable.width * _WIDENING))
        return narrow != 0

    def _select(self) -> Variable | None:
        unassigned = ~self._assigned
        for tier in self._tiers:
            best, fewest = None, 0
            for variable in tier:
                if variable.row == UNSET and not variable.parents & unassigned:
                    pool = variable.pool or self._attach_pool(variable)
                    count = (pool.rows & variable.allowed).bit_count() + pool.n_more
                    if best is None or count < fewest:
                        best, fewest = variable, count
            if best:
                best.tried = best.blame = 0
                return best
        return None

    def _attach_pool(self, variable: Variable) -> Pool:
        variable.pool = self._pool_of(variable, self._knowledge.bound_instance(variable.call, self.binding))
        return variable.pool

    def _pool_of(self, variable: Variable, instance: Instance) -> Pool:
        if (pool := variable.pools.get(instance)) is None:
            pool = variable.pools[instance] = Pool(instance)
            variable.n_draws += instance.calls  # failures under other skeletons count too
        self._fill(variable, pool)
        return pool

    def _fill(self, variable: Variable, pool: Pool) -> None:
        """Take the results that the width allows."""
        instance = pool.instance
        for outputs in instance.results[pool.n_taken : variable.width]:
            pool.rows |= _row_bit(variable, outputs)
            pool.n_taken += 1
        is_over = instance.exhausted or instance.level > self._max_level
        pool.is_closed = is_over and pool.n_taken == len(instance.results)
        pool.n_more = 0 if is_over else max(0, variable.width - max(instance.calls, pool.n_taken))

    def _next_row(self, variable: Variable) -> int:
        """A row that has not been tried and passes all checks."""
        pool, checks = variable.pool, variable.checks
        assert pool
        while True:
            rows = pool.rows & ~variable.tried
            for check in checks:
                rows &= ~check.failed
            while rows:
                bit = rows & -rows
                for check in checks:
                    if not check.passed & bit and not self._test(check, variable, bit):
                        rows ^= bit
                        break
                else:
                    variable.tried |= bit
                    return bit.bit_length() - 1
            if not pool.n_more:
                return UNSET
            n_taken = pool.n_taken
            self._fill(variable, pool)  # another variable may have drawn from the same instance
            if pool.n_more and pool.n_taken == n_taken:
                self._knowledge.advance(pool.instance)
                variable.n_draws += 1
                self._has_drawn = True
                self._fill(variable, pool)

    def _test(self, check: Verdicts, variable: Variable, bit: int) -> bool:
        constraint = check.constraint
        self.binding.update(zip(variable.call.outputs, variable.rows[bit.bit_length() - 1], strict=True))
        if self._knowledge.outcome(constraint.call, self.binding):
            check.passed |= bit
            constraint.n_passed += 1
            return True
        check.failed |= bit
        constraint.n_failed += 1
        return False

    def _culprits(self, variable: Variable) -> int:
        pool = variable.pool
        assert pool
        blame, rows = variable.blame | variable.parents, pool.rows & ~variable.tried
        for check in variable.checks:
            if check.failed & rows:
                blame |= check.constraint.scope
                rows &= ~check.failed
        return blame & ~variable.bit | (0 if pool.is_closed else variable.bit << len(self._variables))

    def _assign(self, variable: Variable, row: int, cost_bound: float) -> None:
        stack = self._stack
        cost, scope = (stack[-1].cost, stack[-1].cost_scope) if stack else (self._base_cost, 0)
        stack.append(variable)
        variable.row = row
        self._assigned |= variable.bit
        self.binding.update(zip(variable.call.outputs, variable.rows[row], strict=True))
        for child in variable.children:
            child.pool = None
        unassigned = ~self._assigned
        for constraint in variable.constraints:
            if (constraint.scope & unassigned).bit_count() == 1:
                last = self._variables[(constraint.scope & unassigned).bit_length() - 1]
                check = _verdicts(constraint)
                variable.undo.append((last, last.allowed))
                last.checks.append(check)
                last.allowed &= ~check.failed
        for function in variable.costs:
            if not function.scope & unassigned:
                term = bind_fact((function.call.stream.name, *function.call.inputs), self.binding)
                value = self._knowledge.value(term)
                function.least = value if function.least is None else min(function.least, value)
                cost, scope = cost + function.weight * value, scope | function.scope
        variable.cost, variable.cost_scope = cost, scope
        self._conflict = scope if cost >= cost_bound else None

    def _jump_back(self, conflict: int) -> Variable | None:
        """Undo assignments up to the last that is to blame."""
        while self._stack:
            variable = self._stack.pop()
            variable.row = UNSET
            self._assigned ^= variable.bit
            while variable.undo:
                other, allowed = variable.undo.pop()
                other.allowed = allowed
                other.checks.pop()
            if conflict & variable.bit:
                variable.blame |= conflict
                return variable
        return None


class Polisher(Binder):
    """Lowers the cost of a binding, by changing one variable at a time and what depends on it.

    It asks for a large gain at first, because each new plan needs its motions, and for less as rounds fail.
    """

    def __init__(
        self, skeleton: Skeleton, knowledge: Knowledge, max_level: float, binding: Mapping[str, str]
    ):
        super().__init__(skeleton, knowledge, max_level)
        priced = 0
        for variable in self._variables:
            priced |= variable.bit | variable.ancestors if variable.costs else 0
        self._foci = [variable for variable in self._variables if variable.bit & priced]
        self._widths = dict.fromkeys(self._foci, _FIRST_WIDTH)
        self._n_idle = self._last_change = 0
        self._gain = _FIRST_GAIN
        self.is_exhausted = not self._foci
        self.keep(binding)

    def _assign(self, variable: Variable, row: int, cost_bound: float) -> None:
        super()._assign(variable, row, cost_bound - self._gain * (cost_bound - self._base_cost))

    @property
    def _focus(self) -> Variable:
        return self._foci[self.n_passes % len(self._foci)]

    def _start_pass(self) -> None:
        for variable in self._variables:
            variable.width = self._widths[variable] if variable is self._focus else _WIDTH_OF_OTHERS
        super()._start_pass()

    def keep(self, binding: Mapping[str, str]) -> None:
        self._last_change = self.n_passes
        self._kept = {
            variable: (
                self._knowledge.bound_instance(variable.call, binding),
                tuple(map(binding.get, variable.call.outputs, variable.call.outputs)),
            )
            for variable in self._variables
        }

    def _pool_of(self, variable: Variable, instance: Instance) -> Pool:
        kept, outputs = self._kept[variable]
        if kept is not instance or variable is self._focus:
            return super()._pool_of(variable, instance)
        return Pool(instance, _row_bit(variable, outputs), is_closed=True)

    def _widen(self) -> bool:
        super()._widen()
        last = self._foci[(self.n_passes - 1) % len(self._foci)]
        self._n_idle = 0 if last.width > self._widths[last] or self._gain else self._n_idle + 1
        self._widths[last] = last.width
        if self.n_passes - self._last_change > len(self._foci):
            self._gain, self._last_change = self._gain / 4 * (self._gain > _LEAST_GAIN), self.n_passes
        return self._n_idle < len(self._foci)


def _row_bit(variable: Variable, outputs: Names) -> int:
    if outputs not in variable.row_ids:
        variable.row_ids[outputs] = len(variable.rows)
        variable.rows.append(outputs)
    return 1 << variable.row_ids[outputs]


def _verdicts(constraint: Constraint) -> Verdicts:
    key = tuple([variable.row for variable in constraint.variables])
    if (verdicts := constraint.known.get(key)) is None:
        verdicts = constraint.known[key] = Verdicts(constraint)
    return verdicts

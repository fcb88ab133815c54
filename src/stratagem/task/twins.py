"""Finds interchangeable objects, so that only one of each class of symmetric actions is listed.

Two objects are *twins* if swapping them maps the state, the static atoms, their values and the goal onto
themselves. Symmetric actions lead to symmetric states, so skipping all but one loses no plan and no cheaper
plan. Hashes propose twins, and every proposal is then verified.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Int32s, Int64s, Struct, reserve
from stratagem.task.table import ABSENT, Table, clear, find, intern, mix

_SIGNATURE_LENGTH = 4


class Twins(Struct):
    leader: Int32s
    """[n_objects]: the first object of each one's class."""
    size: Int32s
    """[n_objects]: for a leader, the size of its class."""
    previous: Int32s
    """[n_objects]: the object before each in its class, or ABSENT."""
    candidates: Int32s
    """The objects that may have a twin in some state, in order."""
    family: Int32s
    """[n_objects]: twins must agree on this. ABSENT for all but the candidates."""
    labels: Int32s
    """[n_atoms]: scratch, 0 but for the atoms being compared."""
    hashes: Int64s
    degrees: Int32s
    last: Int32s
    signatures: Table

    def __init__(self, n_objects: int) -> None:
        super().__init__(
            leader=np.arange(n_objects),
            size=np.ones(n_objects),
            previous=np.full(n_objects, ABSENT),
            family=np.full(n_objects, ABSENT),
            hashes=np.zeros(n_objects),
            degrees=np.zeros(n_objects),
            last=np.zeros(n_objects),
            signatures=Table(_SIGNATURE_LENGTH),
        )

    def find_families(self, table: Table, labels: Int32s, excluded: Sequence[int]) -> None:
        """Keep as candidates the twins under what no action changes: the atoms whose label is not 0."""
        self.family[:] = 0
        self.family[list(excluded)] = ABSENT
        self.candidates = np.flatnonzero(self.family == 0).astype(np.int32)
        self.labels = labels
        find_twins(self, table, np.flatnonzero(labels).astype(np.int32))
        self.labels = np.zeros(0, np.int32)
        self.family = np.where(self.size[self.leader] > 1, self.leader, ABSENT)
        self.candidates = np.flatnonzero(self.family != ABSENT).astype(np.int32)


@kernel
def find_state_twins(twins: Twins, table: Table, atoms: Int32s) -> None:
    """Split the families by the atoms of a state."""
    reserve(twins, "labels", table.count)
    for atom in atoms:
        twins.labels[atom] = 1
    find_twins(twins, table, atoms)
    for atom in atoms:
        twins.labels[atom] = 0


@kernel
def find_twins(twins: Twins, table: Table, atoms: Int32s) -> None:
    _propose(twins, table, atoms)
    _verify(twins, table, atoms)
    for obj in twins.candidates:
        leader = twins.leader[obj]
        twins.previous[obj] = ABSENT if leader == obj else twins.last[leader]
        twins.size[leader] = 1 if leader == obj else twins.size[leader] + 1
        twins.last[leader] = obj


@kernel
def _propose(twins: Twins, table: Table, atoms: Int32s) -> None:
    """Group objects by a hash of their atoms, with the object itself blanked out."""
    words, hashes, degrees = table.words, twins.hashes, twins.degrees
    for obj in twins.candidates:
        hashes[obj] = degrees[obj] = 0
    for atom in atoms:
        start, end = table.starts[atom], table.starts[atom + 1]
        for word in range(start + 1, end):
            obj = words[word]
            if twins.family[obj] != ABSENT:
                code = mix(twins.labels[atom] << 32, words[start])
                for other in range(start + 1, end):
                    code = mix(code, 0 if words[other] == obj else words[other] + 1)
                hashes[obj] += code
                degrees[obj] += 1
    signatures = twins.signatures
    clear(signatures)
    for obj in twins.candidates:
        key, known = signatures.key, signatures.count
        key[0], key[1], key[2], key[3] = twins.family[obj], degrees[obj], hashes[obj], hashes[obj] >> 32
        group = intern(signatures, len(key))
        if group == known:
            twins.last[group] = obj
        twins.leader[obj] = twins.last[group]


@kernel
def _verify(twins: Twins, table: Table, atoms: Int32s) -> None:
    """Part an object from its leader unless each of its atoms has an image. Equal degrees do the rest."""
    words, key = table.words, table.key
    for atom in atoms:
        start, end = table.starts[atom], table.starts[atom + 1]
        for word in range(start + 1, end):
            obj = words[word]
            leader = twins.leader[obj]
            if leader != obj:
                key[0], has_both = words[start], False
                for other in range(start + 1, end):
                    key[other - start] = leader if words[other] == obj else words[other]
                    has_both |= words[other] == leader
                image = find(table, end - start)
                if has_both or image == ABSENT or twins.labels[image] != twins.labels[atom]:
                    twins.leader[obj] = obj

"""Reachability among names, for type hierarchies and derived predicates. Nothing here recurses."""

from collections.abc import Collection, Iterable, Iterator, Mapping

Graph = Mapping[str, Collection[str]]
"""Every node with its successors."""


def reverse(graph: Graph) -> Graph:
    predecessors: dict[str, list[str]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            predecessors[successor].append(node)
    return predecessors


def postorder(graph: Graph, roots: Iterable[str], seen: set[str]) -> list[str]:
    """The nodes that `roots` reach outside `seen`, each after its successors. They join `seen`."""
    order = []
    path, branches = [], [iter(roots)]
    while branches:
        for node in branches[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                branches.append(iter(graph[node]))
                break
        else:
            branches.pop()
            if path:
                order.append(path.pop())
    return order


def components(graph: Graph) -> list[list[str]]:
    """The strongly connected components, each after those that it reaches (Kosaraju's algorithm)."""
    seen: set[str] = set()
    order = reversed(postorder(reverse(graph), graph, set()))
    return [postorder(graph, [node], seen) for node in order if node not in seen]


class Closure(Mapping[str, frozenset[str]]):
    """Each node with all that it reaches. Entries are made on demand: a chain's would be quadratic."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._reached: dict[str, frozenset[str]] = {}

    def __getitem__(self, node: str) -> frozenset[str]:
        if node not in self._reached:
            self._reached[node] = frozenset(postorder(self._graph, [node], set()))
        return self._reached[node]

    def __iter__(self) -> Iterator[str]:
        return iter(self._graph)

    def __len__(self) -> int:
        return len(self._graph)

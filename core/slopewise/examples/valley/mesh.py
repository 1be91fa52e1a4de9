"""A square lattice whose nodes are moved at random, so that paths on it favour no direction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from slopewise.arrays import Values

Nodes = NDArray[np.int32]

_STEPS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


class JitteredMesh:
    """A jittered square lattice, on which a field is a flat array by node.

    Each node has eight links. Those that would pass the edge lead back to the node itself.
    """

    def __init__(self, rng: np.random.Generator, side: int, spacing_m: float) -> None:
        self.side, self.spacing_m = side, spacing_m
        self.nodes = np.arange(side * side, dtype=np.int32)
        row, column = np.divmod(self.nodes, side)
        y, x = np.stack([row, column]) + rng.uniform(-0.25, 0.25, (2, side * side))
        self.links = np.empty((side * side, 8), np.int32)
        self.length_m = np.empty((side * side, 8), np.float32)
        for way, (down, right) in enumerate(_STEPS):
            inside = (row + down >= 0) & (row + down < side) & (column + right >= 0) & (column + right < side)
            other = self.links[:, way] = np.where(inside, self.nodes + down * side + right, self.nodes)
            self.length_m[:, way] = np.where(inside, np.hypot(x[other] - x, y[other] - y), 1) * spacing_m

    def gradients(self, height_m: Values) -> Values:
        """Return the rise per metre along each link."""
        rise = height_m[self.links]
        rise -= height_m[:, None]
        rise /= self.length_m
        return rise

    def downhill(self, height_m: Values) -> Nodes:
        """Return the node at the end of each node's steepest link down, or the node itself if there is none."""
        gradients = self.gradients(height_m)
        way = gradients.argmin(axis=1)
        return np.where(gradients[self.nodes, way] < 0, self.links[self.nodes, way], self.nodes)

    def catchment_m2(self, downhill: Nodes) -> Values:
        """Return the area that drains through each node. Every pass doubles how far the water has been carried."""
        beyond = len(downhill)
        target = np.append(np.where(downhill == self.nodes, beyond, downhill), beyond)
        count = np.ones(beyond + 1)
        while target.min() < beyond:
            count += np.bincount(target, count)
            target = target[target]
        return (count[:-1] * self.spacing_m**2).astype(np.float32)

    def least_cost_paths(self, cost: Values, sources: Any) -> tuple[Values, Nodes]:
        """Return each node's least total `cost` of links from any source, and the node before it on that path."""
        starts = np.arange(0, self.links.size + 1, 8, dtype=np.int32)
        graph = csr_array((cost.ravel(), self.links.ravel(), starts), shape=(len(self.nodes),) * 2)
        total, before, _ = dijkstra(graph, indices=sources, min_only=True, return_predecessors=True)
        return total.astype(np.float32), np.where(before < 0, self.nodes, before)


def trace_branches(starts: Nodes, following: Nodes) -> Iterator[list[int]]:
    """Yield the path from each start along `following`, as far as its end or its junction with an earlier path."""
    seen = set()
    for start in starts.tolist():
        path = [start]
        while path[-1] not in seen:
            seen.add(path[-1])
            path.append(int(following[path[-1]]))
        if len(set(path)) > 1:
            yield path

"""Decision trees as plain arrays, scored without walking them.

A leaf is a box: one interval of each input. Every leaf gets one bit, and for each interval between an input's
thresholds a table holds the bits of the leaves that allow it. The AND of a sample's rows leaves one bit for
each tree, as in QuickScorer (Lucchese et al. 2015). That is a few look-ups and no branch, on any device.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.tensors import chunk_length

Arrays = dict[str, NDArray[Any]]

_WORD_BITS = 63  # the sign bit stays clear
_MAX_JOINT_ROWS = 256  # inputs with few thresholds share one table, and so one look-up


def tree_nodes(
    column: NDArray[Any],
    threshold: NDArray[Any],
    left: NDArray[Any],
    right: NDArray[Any],
    value: NDArray[Any],
) -> Arrays:
    """Pack one tree into arrays. A sample goes `left` if its `column` is at most `threshold`.

    A leaf is a node with no child above 0.
    """
    rounded = threshold.astype(np.float32)
    # Rounded down, a threshold divides float32 values exactly as it did.
    rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    children = np.stack([left, right], axis=1).astype(np.int32).clip(min=0)
    return {
        "column": column.astype(np.int32),
        "threshold": rounded,
        "children": children,
        "value": value.astype(np.float32),
    }


def concatenate_trees(trees: list[Arrays]) -> Arrays:
    """Join the trees' nodes into one set of arrays, with the index of each tree's root under "roots"."""
    roots = np.cumsum([0] + [len(tree["value"]) for tree in trees[:-1]], dtype=np.int32)
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return nodes | {"roots": roots}


class TreeScorer:
    """The function from inputs `(d, n)` to the sum of the leaves that they reach, in trees from `concatenate_trees`."""

    def __init__(self, nodes: Mapping[str, NDArray[Any]], inputs: int, device: torch.device) -> None:
        tree = np.searchsorted(nodes["roots"], np.arange(len(nodes["value"])), side="right") - 1
        is_leaf = nodes["children"][:, 0] == 0
        low, high = (bound[is_leaf] for bound in _node_bounds(nodes, tree, inputs))
        word, bit = _leaf_bits(tree[is_leaf])
        self.words = int(word[-1]) + 1
        # A word with one bit set is a power of two, so its exponent as a float32 says which bit it is.
        values = np.zeros((self.words, 256), np.float32)
        values[word, 127 + bit] = nodes["value"][is_leaf]
        self.values = torch.as_tensor(values.ravel(), device=device)
        self.first_values = torch.arange(0, values.size, 256, dtype=torch.int32, device=device)

        edges = [np.unique(nodes["threshold"][~is_leaf & (nodes["column"] == c)]) for c in range(inputs)]
        self.edges = [torch.as_tensor(thresholds, device=device) for thresholds in edges]
        self.tables = []
        for columns in _column_groups(edges):
            table = np.full((1, self.words), -1)
            for c in columns:
                # A leaf's bit is switched on at its first interval and off after its last.
                switches = np.zeros((len(edges[c]) + 2, self.words), np.int64)
                np.add.at(switches, (np.searchsorted(edges[c], low[:, c], side="right"), word), 1 << bit)
                np.add.at(switches, (np.searchsorted(edges[c], high[:, c]) + 1, word), -(1 << bit))
                table = (table[:, None] & switches.cumsum(0)[:-1]).reshape(-1, self.words)
            self.tables.append((columns, torch.as_tensor(table, device=device)))

    def __call__(self, x: Tensor) -> Tensor:
        x = x.contiguous()
        rows = [self._table_rows(x, columns) for columns, _ in self.tables]
        sums = x.new_empty(x.shape[1])
        length = chunk_length(8 * self.words, x.device)
        for start in range(0, len(sums), length):
            chunk = slice(start, start + length)
            lookups = (
                table.index_select(0, row[chunk]) for (_, table), row in zip(self.tables, rows, strict=True)
            )
            bits = next(lookups)
            for more in lookups:
                bits &= more
            leaves = bits.float().view(torch.int32).bitwise_right_shift_(23).add_(self.first_values)
            torch.sum(self.values.index_select(0, leaves.view(-1)).view(-1, self.words), 1, out=sums[chunk])
        return sums

    def _table_rows(self, x: Tensor, columns: list[int]) -> Tensor:
        """Return each sample's row in the joint table of these columns."""
        rows = torch.bucketize(x[columns[0]], self.edges[columns[0]], out_int32=True)
        for c in columns[1:]:
            rows = torch.bucketize(x[c], self.edges[c], out_int32=True).add_(
                rows, alpha=len(self.edges[c]) + 1
            )
        return rows


def _node_bounds(
    nodes: Mapping[str, NDArray[Any]], tree: NDArray[np.intp], inputs: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the bounds of `low < x <= high` for each node and input, passed down one level at a time."""
    low, high = (np.full((len(tree), inputs), bound, np.float32) for bound in (-np.inf, np.inf))
    level = nodes["roots"]
    while len(level := level[nodes["children"][level, 0] > 0]):
        left, right = (nodes["children"][level] + nodes["roots"][tree[level], None]).T
        if (np.minimum(left, right) <= level).any():
            raise ValueError("A tree's children must follow their parents.")
        low[left], low[right], high[left], high[right] = low[level], low[level], high[level], high[level]
        column = nodes["column"][level]
        high[left, column] = low[right, column] = nodes["threshold"][level].clip(
            low[level, column], high[level, column]
        )
        level = np.concatenate([left, right])
    return low, high


def _leaf_bits(tree: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each leaf's word and bit, given its tree. No word serves two trees, so none keeps two bits."""
    bit = (np.arange(len(tree)) - np.searchsorted(tree, tree)) % _WORD_BITS
    return np.cumsum(bit == 0) - 1, bit


def _column_groups(edges: list[NDArray[np.float32]]) -> Iterator[list[int]]:
    """Yield the inputs that some tree splits on, in groups whose joint table stays small."""
    group: list[int] = []
    rows = 1
    for column in sorted(
        (c for c, thresholds in enumerate(edges) if len(thresholds)), key=lambda c: len(edges[c])
    ) or [0]:
        if group and rows * (len(edges[column]) + 1) > _MAX_JOINT_ROWS:
            yield group
            group, rows = [], 1
        group.append(column)
        rows *= len(edges[column]) + 1
    yield group

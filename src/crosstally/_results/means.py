"""Means of a figure over groups."""

import numpy as np

from crosstally._errors import shown
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array, Codes, Floats
from crosstally._kernels.margins import segment_sums
from crosstally._kernels.numbering import distinct_rows
from crosstally._results.rows import Block, Groups

_FISHER_LIMIT = 0.999


class Mean:
    """Averages the entries of a block that share a coarser group, and a class if they have one."""

    def __init__(self, block: Block, coarser: Codes, groups: int, is_fisher: bool) -> None:
        self._is_fisher = is_fisher
        self._n = count_by(coarser, groups, block.n)
        self._members = count_by(coarser, groups)
        labels = [] if block.label is None else [block.label]
        self.target, self._keys = distinct_rows([coarser[block.group], *labels])
        self._sizes = count_by(self.target, len(self._keys[0]))
        self._order = self.target.argsort(kind="stable")
        self._starts = np.concatenate([[0], self._sizes.cumsum()])
        self.slopes: Floats | float = 1.0  # How far each member moves its mean, beside a plain one.
        if is_fisher and block.versus is None:
            members = block.value.clip(-_FISHER_LIMIT, _FISHER_LIMIT)
            self.slopes = (1 - self.of(members[None])[0, self.target] ** 2) / (1 - members**2)

    def of(self, values: Array) -> Array:
        """One undefined member makes a mean undefined."""
        if self._is_fisher:
            values = np.arctanh(values.clip(-_FISHER_LIMIT, _FISHER_LIMIT))
        means: Array = segment_sums(values.take(self._order, axis=1), self._starts) / self._sizes
        return np.tanh(means) if self._is_fisher else means

    def block(self, members: Block, value: Array, groups: Groups, over: str) -> Block:
        group = self._keys[0].astype(np.int32)
        label = None if members.label is None else self._keys[1]
        block = Block(members.subject, members.metric, group, value, self._n, label, members.versus)
        if members.support is not None:
            block.support = count_by(self.target, len(value), members.support)
        undefined = np.isnan(members.value)
        culprit = np.zeros(len(value), np.int64)
        culprit[self.target[undefined][::-1]] = members.group[undefined][::-1]
        names = groups.keys[over][culprit[np.isnan(value)]].tolist()
        notes = [f"undefined, as it is where {over} is {shown(name)}" for name in names]
        block.add_note(np.isnan(value), np.array(notes, object))
        block.add_note(self._sizes < self._members[group], "over the groups that have this class")
        return block

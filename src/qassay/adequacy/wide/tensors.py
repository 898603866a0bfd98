"""States and operators as trains of tensors, which are never changed in place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qassay.simulation.dense import Amplitudes, Step
from qassay.simulation.states import TooWideError

MAX_STATE_BOND, MAX_OPERATOR_BOND = 32, 96
_CUTOFF = 1e-9


def factors(sites: Sequence[int], matrices: Amplitudes) -> dict[int, Amplitudes]:
    """Return a stack of gates as a tensor for each site spanned: stack, left, out, in, right."""
    width, count = len(sites), len(matrices)
    order = np.argsort(sites)
    axes = [axis for k in order for axis in (width - k, 2 * width - k)]
    rest = matrices.reshape(count, *(2,) * 2 * width).transpose(0, *axes).reshape(count, 1, -1)
    found = {}
    for site in range(min(sites), max(sites)):
        bond = rest.shape[1]
        if site in sites:
            left, sizes, right = np.linalg.svd(rest.reshape(count, 4 * bond, -1), False)
            kept = max(int((sizes > _CUTOFF).sum(axis=1).max()), 1)
            found[site] = left[..., :kept].reshape(count, bond, 2, 2, kept)
            rest = sizes[:, :kept, None] * right[:, :kept]
        else:
            found[site] = np.einsum("lr,oi->loir", np.eye(bond), np.eye(2, dtype=complex))[None]
    return found | {max(sites): rest.reshape(count, -1, 2, 2, 1)}


def applied(
    tensors: Sequence[Amplitudes], gates: Mapping[int, Amplitudes]
) -> dict[int, Amplitudes]:
    """Return the sites that a stack of gates spans, after it. Each has the stack's axis first."""
    found = {}
    for site, gate in gates.items():
        both = np.tensordot(gate, tensors[site], (3, 1)).transpose(0, 1, 4, 2, 5, 3, 6)
        count, a, b, _, columns, *_ = both.shape
        found[site] = both.reshape(count, a * b, 2, columns, -1)
    return found


@dataclass(frozen=True)
class Train:
    """A tensor for each site: left bond, row, column, right bond. A state has one column.

    Attributes:
        centre: The tensors on either side of this site are isometries.
        support: The sites outside which an operator is the identity.
    """

    tensors: tuple[Amplitudes, ...]
    centre: int
    support: frozenset[int]

    @classmethod
    def zeros(cls, width: int) -> "Train":
        zero = np.eye(2, 1, dtype=complex).reshape(1, 2, 1, 1)
        return cls((zero,) * width, 0, frozenset(range(width)))

    @classmethod
    def product(cls, width: int, matrices: Mapping[int, Amplitudes]) -> "Train":
        each = (matrices.get(site, np.eye(2, dtype=complex)) for site in range(width))
        return cls(tuple(matrix.reshape(1, 2, 2, 1) for matrix in each), 0, frozenset(matrices))

    @property
    def is_state(self) -> bool:
        return bool(self.tensors[0].shape[2] == 1)

    @cached_property
    def bond(self) -> int:
        return max(len(tensor) for tensor in self.tensors)

    def meets(self, sites: Collection[int]) -> bool:
        return not self.support.isdisjoint(sites)

    def scaled(self, factor: complex) -> "Train":
        return replace(self, tensors=(self.tensors[0] * factor, *self.tensors[1:]))

    def plus(self, other: "Train") -> "Train":
        tensors = []
        for one, two in zip(self.tensors, other.tensors, strict=True):
            both = np.zeros((len(one) + len(two), 2, 2, one.shape[3] + two.shape[3]), complex)
            both[: len(one), ..., : one.shape[3]], both[len(one) :, ..., one.shape[3] :] = one, two
            tensors.append(both)
        tensors[0] = tensors[0].sum(axis=0, keepdims=True)
        tensors[-1] = tensors[-1].sum(axis=3, keepdims=True)
        summed = Train(tuple(tensors), 0, self.support | other.support)
        # Compressing takes a sweep, so it waits until several terms have come together.
        return summed if summed.bond % 32 else summed._compressed(tensors, 0, len(tensors) - 1)

    def after(self, step: Step) -> "Train":
        """Return a gate times this."""
        if len(step.wires) > 1:
            return self.times(step)
        tensors = list(self.tensors)
        for site in step.wires:
            tensors[site] = np.einsum("oi,licr->locr", step.matrix, tensors[site])
        return replace(self, tensors=tuple(tensors))

    def before(self, step: Step) -> "Train":
        """Return what this is before a gate: U† times a state, or U†OU."""
        if not self.meets(step.wires):
            return self
        found = self.after(Step(step.wires, step.matrix.conj().T))
        if self.is_state:
            return found
        return (
            found._transposed(step.wires)
            .after(Step(step.wires, step.matrix.T))
            ._transposed(step.wires)
        )

    def _transposed(self, sites: Collection[int]) -> "Train":
        tensors = list(self.tensors)
        for site in sites:
            tensors[site] = tensors[site].swapaxes(1, 2)
        return replace(self, tensors=tuple(tensors))

    def times(self, step: Step) -> "Train":
        """Return any matrix times this."""
        if not step.wires:
            return self.scaled(step.matrix.item())
        tensors, first, last = list(self.tensors), min(step.wires), max(step.wires)
        for site in range(self.centre, first):
            _shift_right(tensors, site)
        for site in range(self.centre, last, -1):
            _shift_left(tensors, site)
        for site, tensor in applied(tensors, factors(step.wires, step.matrix[None])).items():
            tensors[site] = tensor[0]
        return replace(self, support=self.support.union(step.wires))._compressed(
            tensors, first, last
        )

    def _compressed(self, tensors: list[Amplitudes], first: int, last: int) -> "Train":
        for site in range(first, last):
            _shift_right(tensors, site)
        for site in range(last, first, -1):
            _shift_left(tensors, site)
            if len(tensors[site]) > (MAX_STATE_BOND if self.is_state else MAX_OPERATOR_BOND):
                raise TooWideError
        return Train(tuple(tensors), first, self.support)


def _shift_right(tensors: list[Amplitudes], site: int) -> None:
    shape = tensors[site].shape
    isometry, rest = np.linalg.qr(tensors[site].reshape(-1, shape[3]))
    tensors[site] = isometry.reshape(*shape[:3], -1)
    tensors[site + 1] = np.tensordot(rest, tensors[site + 1], 1)


def _shift_left(tensors: list[Amplitudes], site: int) -> None:
    shape = tensors[site].shape
    left, sizes, right = np.linalg.svd(tensors[site].reshape(shape[0], -1), full_matrices=False)
    kept = max(np.count_nonzero(sizes > _CUTOFF * sizes[0]), 1)
    tensors[site] = right[:kept].reshape(-1, *shape[1:])
    tensors[site - 1] = tensors[site - 1] @ (left[:, :kept] * sizes[:kept])


class Sandwich:
    """Contracts a state with another, or with an operator and itself.

    It keeps what lies on either side of the last call's sites, for as long as that is unchanged.
    """

    def __init__(self) -> None:
        self._trains: tuple[Train, Train] | None = None
        edge = np.ones((1, 1, 1, 1), complex)
        self._left, self._right = [edge], [edge]

    def value(self, state: Train, target: Train, edit: Mapping[int, Amplitudes]) -> Amplitudes:
        """Return the contraction for each of a stack of states that differ on `edit`'s sites."""
        self._forget(state, target)
        kets, own, width = state.tensors, target.tensors, len(state.tensors)
        first, last = (min(edit), max(edit)) if edit else (0, -1)
        for site in range(len(self._left) - 1, first):
            self._left.append(_absorbed(self._left[-1], kets[site][None], own[site]))
        for site in range(width - len(self._right), last, -1):
            mirrored = kets[site].swapaxes(0, 3)[None], own[site].swapaxes(0, 3)
            self._right.append(_absorbed(self._right[-1], *mirrored))
        side = self._left[first]
        for site in range(first, last + 1):
            side = _absorbed(side, edit[site], own[site])
        return np.asarray(side.reshape(len(side), -1) @ self._right[width - 1 - last].ravel())

    def _forget(self, state: Train, target: Train) -> None:
        old, self._trains = self._trains, (state, target)
        for was, now in zip(old or (), self._trains, strict=False):
            pairs = enumerate(zip(was.tensors, now.tensors, strict=True)) if was is not now else ()
            if changed := [site for site, (one, other) in pairs if one is not other]:
                del self._left[changed[0] + 1 :]
                del self._right[len(now.tensors) - changed[-1] :]


def _absorbed(side: Amplitudes, kets: Amplitudes, target: Amplitudes) -> Amplitudes:
    """Return one side (stack, bra, target, ket) with one more site in it."""
    _, bra, bond, ket = side.shape
    right, own = kets.shape[-1], target.shape[-1]
    grown = side.reshape(len(side), -1, ket) @ kets.reshape(len(kets), ket, -1)
    grown = grown.reshape(len(grown), bra, 2 * bond, right)
    if target.shape[2] == 1:
        return np.asarray(target.reshape(-1, own).conj().T @ grown)
    grown = target.transpose(1, 3, 0, 2).reshape(2 * own, -1) @ grown
    bras = kets.reshape(len(kets), -1, right).conj().swapaxes(1, 2)
    return (bras @ grown.reshape(len(grown), 2 * bra, -1)).reshape(-1, right, own, right)

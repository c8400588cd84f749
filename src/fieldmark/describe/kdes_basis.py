"""The fixed bases of kernel descriptors (Bo, Ren and Fox 2010), the same on every machine.

A descriptor is E φ, where the rows of E are the leading eigenvectors of the centred Gram matrix
H (K_1 ⊗ K_2 ⊗ K_3 ⊗ K_row ⊗ K_column) H of three attribute axes and two position axes.

The eigenvectors of a Kronecker product are products of its factors' eigenvectors, and centring mixes only
the few products that do not sum to zero. In that product basis E is therefore nearly a selection of
columns. Repeated eigenvalues are split by a fixed rule, so no result depends on the LAPACK build.
"""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from fieldmark.core.types import Array

PATCH = 16
STRIDE = 8
DIMENSIONS = 200
"""These three are the authors'."""
LEVELS = 2047
"""Real-valued attributes are looked up at this many equally spaced values."""
REACH = {"gradient": 1.0, "normalised_colour": 1.25}
"""Those values span ± this. Normalised colour cannot pass √25 / 4."""

TIE_BREAK = 1e-5
"""Splits equal eigenvalues, so that every machine orders their vectors alike."""
NEGLIGIBLE = 1e-4
"""Smaller entries of the projection are dropped, which leaves it nearly a selection."""


@dataclass(frozen=True)
class Axis:
    """One factor of the Gram matrix, and its eigenfunctions at the values that a pixel can take."""

    eigenvalues: Array
    eigenvectors: Array
    table: Array

    def __matmul__(self, other: Axis) -> Axis:
        return Axis(
            np.kron(self.eigenvalues, other.eigenvalues),
            np.kron(self.eigenvectors, other.eigenvectors),
            np.kron(self.table, other.table),
        )


def _axis(basis: Array, gamma: float, values: Array) -> Axis:
    eigenvalues, eigenvectors = np.linalg.eigh(np.exp(-gamma * np.subtract.outer(basis, basis) ** 2))
    eigenvalues, eigenvectors = eigenvalues[::-1], (eigenvectors * np.sign(eigenvectors[0]))[:, ::-1]
    return Axis(eigenvalues, eigenvectors, np.exp(-gamma * np.subtract.outer(values, basis) ** 2) @ eigenvectors)


def axes(kind: str) -> list[Axis]:
    """The three attribute axes of a descriptor, then its row and column axes."""
    if kind == "lbp":
        bit = _axis(np.arange(2.0), 3, np.arange(2.0))
        attributes = [bit @ bit @ bit, bit @ bit @ bit, bit @ bit]
    elif kind == "colour":
        attributes = [_axis(np.linspace(0, 1, 5), 5, np.arange(256) / 255)] * 3
    else:
        values = np.linspace(-REACH[kind], REACH[kind], LEVELS)
        if kind == "gradient":
            attributes = [_axis(np.linspace(-1, 1, 10), 5, values)] * 2 + [_axis(np.zeros(1), 0, np.zeros(1))]
        else:
            attributes = [_axis(np.linspace(0, 1, 5), 5, values)] * 3
    return attributes + [_axis(np.linspace(0, 1, 5), 3, np.arange(PATCH) / PATCH)] * 2


def projection(factors: list[Axis]) -> tuple[Array, Array]:
    """The leading eigenvalues, and E in the product basis, shape (DIMENSIONS, products)."""
    eigenvalues = reduce(np.kron, [axis.eigenvalues for axis in factors])
    n = len(eigenvalues)
    eigenvalues = eigenvalues * (1 - TIE_BREAK * np.arange(n) / n)
    ones = reduce(np.kron, [axis.eigenvectors.sum(axis=0) for axis in factors]) / np.sqrt(n)
    mixed = np.flatnonzero(np.abs(ones) > 1e-12)
    centring = np.eye(len(mixed)) - np.outer(ones[mixed], ones[mixed])
    eigenvalues[mixed], vectors = np.linalg.eigh(centring * eigenvalues[mixed] @ centring)
    vectors *= np.sign(np.sqrt(np.arange(1, len(mixed) + 1)) @ vectors)

    leading = np.argsort(-eigenvalues, kind="stable")[:DIMENSIONS]
    rows = np.zeros((DIMENSIONS, n))
    rows[np.arange(DIMENSIONS), leading] = 1
    is_mixed = np.isin(leading, mixed)
    rows[np.flatnonzero(is_mixed)[:, None], mixed] = vectors[:, np.searchsorted(mixed, leading[is_mixed])].T
    return eigenvalues[leading], rows


@dataclass(frozen=True)
class Plan:
    """E as the steps of the fused kernel: planes, then lines, then terms, then outputs."""

    tables: Array
    """Eigenfunctions of the attribute axes, shape (3, functions, levels), zero-padded."""
    used: Array
    """How many functions of each axis are needed."""
    position: Array
    """Eigenfunctions of position, shape (5, PATCH)."""
    terms: Array
    """The entries of E as sorted (function 1, 2, 3, row function, column function, output)."""
    coefficients: Array


@cache
def plan(kind: str, dimensions: int = DIMENSIONS) -> Plan:
    factors = axes(kind)
    rows = projection(factors)[1][:dimensions]
    strength = np.sqrt(reduce(np.kron, [axis.eigenvalues / axis.eigenvalues[0] for axis in factors]))
    products, outputs = np.nonzero((np.abs(rows) * strength > NEGLIGIBLE).T)
    terms = np.column_stack([*np.unravel_index(products, [len(a.eigenvalues) for a in factors]), outputs])
    tables = np.zeros((3, 10, LEVELS), np.float32)
    for table, axis in zip(tables, factors, strict=False):
        table[: axis.table.shape[1], : axis.table.shape[0]] = axis.table.T
    position = np.ascontiguousarray(factors[-1].table.T, np.float32)
    return Plan(tables, terms[:, :3].max(axis=0) + 1, position, terms, rows[outputs, products].astype(np.float32))

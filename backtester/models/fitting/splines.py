"""Ridge regression with an effect for each team, whose columns are chosen by cross-validation."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.models.feed import Floats, Integers

FOLDS = 5
TARGETS = 2
RIDGE = 1.0
TEAM_RIDGE = 3.0


class Regression(NamedTuple):
    weights: Floats
    """A row for each column of the design, 0 where it is not used, and a column for each target."""
    effects: Floats
    """A row for each team."""

    def predict(self, design: Floats, teams: NDArray[np.integer]) -> Floats:
        # Not BLAS, which rounds a row differently by how many come with it.
        return np.einsum("ij,jk->ik", design, self.weights) + self.effects[teams]


class _Sums(NamedTuple):
    """All that a fit needs of some rows, whose columns are the design's and then the targets."""

    products: Floats
    by_team: Floats
    counts: Floats

    def solve(self, choices: Sequence[Integers], width: int) -> list[Regression]:
        """A fit for each choice of columns. The team effects, a diagonal block, are eliminated first."""
        shrunk = self.by_team / (self.counts + TEAM_RIDGE)[:, None]
        within, fits = self.products - self.by_team.T @ shrunk, []
        for columns in choices:
            weights = np.zeros((width, TARGETS))
            gram = within[columns][:, columns] + RIDGE * np.eye(len(columns))
            weights[columns] = np.linalg.solve(gram, within[columns, width:])
            fits.append(Regression(weights, shrunk[:, width:] - shrunk[:, :width] @ weights))
        return fits

    def squared_error(self, fit: Regression) -> float:
        residual = np.vstack([fit.weights, -np.eye(fit.weights.shape[1])])
        by_team = (2 * (self.by_team @ residual) + self.counts[:, None] * fit.effects) * fit.effects
        return float((residual * (self.products @ residual)).sum() + by_team.sum())


def cross_validated(
    batches: Iterable[tuple[int, Floats, Floats, Integers]], teams: int, choices: Sequence[Integers]
) -> tuple[Regression, int, float]:
    """The fit on the best choice of columns, that choice, and its mean squared error out of fold.

    A batch is its fold, then a design, two targets and a team for each row. The last choice is every column.
    """
    width = len(choices[-1])
    size = width + TARGETS
    parts = [_Sums(np.zeros((size, size)), np.zeros((teams, size)), np.zeros(teams)) for _ in range(FOLDS)]
    for fold, design, targets, team in batches:
        rows, (products, by_team, counts) = np.column_stack([design, targets]), parts[fold]
        products += rows.T @ rows
        _add_by_team(np.ascontiguousarray(rows), team, by_team, counts)
    whole = _Sums._make(map(sum, zip(*parts, strict=True)))
    errors = np.zeros(len(choices))
    for part in parts:
        rest = _Sums(*map(np.subtract, whole, part))
        errors += [part.squared_error(fit) for fit in rest.solve(choices, width)]
    best = int(np.argmin(np.round(errors, 6)))
    return whole.solve([choices[best]], width)[0], best, errors[best] / max(TARGETS * whole.counts.sum(), 1)


@lean
def _add_by_team(rows: Floats, teams: Integers, sums: Floats, counts: Floats) -> None:
    for row in range(len(rows)):
        counts[teams[row]] += 1
        for column in range(rows.shape[1]):
            sums[teams[row], column] += rows[row, column]

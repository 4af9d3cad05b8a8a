"""Ridge members found from the fit on all rows, by deleting the rows that they leave out.

Let K = XXᵀ, and let M y be the residuals of the full fit, up to a factor: M = (K + nλI)⁻¹ for
n ≤ d, and M = I − X(XᵀX + nλI)⁻¹Xᵀ otherwise. A member with weight 1 on all rows but those in the
set C is the full fit to y − u, where the shift u is 0 outside C and solves

    M_CC u_C = (M y)_C

That system is smaller than the member's own once a bag holds more than half of the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from bagrisk.core.arrays import Array, Indices
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.ridge.member import MemberFit
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design

# M's rounding errors grow with the condition of the full fit, and a member's with that of M_CC.
LARGEST_FULL_CONDITION = cholesky.LARGEST_CONDITION**0.5
FEW_ROWS = 500  # M is then small, however narrow X is


def suits_deletion(design: Design, bag: Bag, penalty: float) -> bool:
    """Return whether to find a bag's ridge member from the fit on all rows, and not by a new solve.

    Deleting the rows that the bag lacks must give the same member, and be the cheaper way.
    """
    if bag.weights is None or not (design.shares_gram or design.n <= FEW_ROWS):
        return False
    kept, d = len(bag.rows), design.d
    own_cost = kept**3 if kept <= d else 3 * kept * d**2 + d**3
    if not 0 < 1.5 * (design.n - kept) ** 3 < own_cost:
        return False
    if penalty == 0 and kept < d:
        # The member interpolates, so its weights do not matter. If X is tall, M_CC is singular.
        return design.is_wide
    return bag.is_subset


@dataclass(frozen=True, eq=False)
class FullFit:
    """The ridge fit on all rows, from which the fit on a bag is found by deleting the other rows.

    `operator` is the matrix that maps the responses to the fit's residuals, up to a factor.
    """

    design: Design
    penalty: float
    factor: Array  # of K + nλI or XᵀX + nλI, whichever is smaller
    operator: Array  # M, in its lower triangle
    residuals: Array  # MY
    rounding_size: float  # M is exact to rounding in numbers of this size
    certified: bool  # whether every M_CC is far enough from singular

    def shift(self, left_out: Indices) -> Array | None:
        """Return what to subtract from the `left_out` rows' responses to mimic deleting them.

        The fit on all rows to the shifted responses equals the fit without those rows. For the rows
        C and the matrix M that maps responses to residuals, the shift u_C solves
        M_CC u_C = (M y)_C. The result is None if that system is too ill-conditioned.
        """

        def factorise() -> Array | None:
            system = cholesky.block(self.operator, left_out)
            return cholesky.factorise(system, size=self.rounding_size, certified=self.certified)

        factor = self.design.member_factor(("deleted", left_out.tobytes(), self.penalty), factorise)
        return None if factor is None else cholesky.solve(factor, self.residuals.take(left_out, 0))

    def fit(self, responses: Array) -> MemberFit:
        """Return the ridge fit on all rows to other `responses`, reusing the Cholesky factor."""
        if self.design.is_wide:
            return MemberFit(cholesky.solve(self.factor, responses), np.arange(self.design.n))
        return MemberFit(cholesky.solve(self.factor, self.design.matrix.T @ responses))


def fit_all_rows(design: Design, responses: Array, penalty: float) -> FullFit | None:
    """Return the ridge fit on all rows at the `penalty` nλ, ready for rows to be deleted from it.

    The result is None if the penalty is infinite, or the fit is too ill-conditioned for deletion.
    """
    if penalty == np.inf:
        return None
    factor, least, largest = design.factored(penalty)
    if least * LARGEST_FULL_CONDITION <= largest:
        return None
    top, bottom = (1 / least, 1 / largest) if design.is_wide else (1.0, penalty / largest)
    size = top * largest / least
    certified = bottom * cholesky.LARGEST_CONDITION > size
    operator = design.residual_operator(penalty)
    residuals = blas.dsymm(1.0, operator, responses.T, side=1, lower=True).T
    return FullFit(design, penalty, factor, operator, residuals, size, certified)

"""The deterministic equivalent of a member's resolvent, for effective weights u_c of the classes.

Rows of class c have the variances S_cj, and neurons of class k have the share ρ_k and the variances
V_kj. Their slopes make the vector a_c. There is one unknown g_k for each class of neurons. With
ψ = m/d, and sums over the training classes, each column j has the matrices

    D_j = Σ u_c S_cj a_c a_cᵀ        Γ_j = diag(ψ ρ_k V_kj g_k)        P_j = (I + Γ_j D_j)⁻¹

and q_j = P_j Γ_j, N_j = D_j P_j. From these,

    ω_ck = b_ck² + ⟨V_kj S_cj (P_jᵀ a_c)_k²⟩        M_kl = ψ ρ_l ⟨V_kj V_lj (N_j)_kl²⟩
    1/g_k = λ + Σ u_c ω_ck + Σ M_kl g_l             Δ = diag(1/g²) − M

The matrices are held on the span of the a_c, which may be far smaller than K. Without random
features Γ_j = 1/λ, and every term in ω is absent.
"""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.mixture import Classes, Mixture, Rows


class Resolvent:
    """The deterministic equivalent of ridge's resolvent, for classes of rows with no features.

    Its second-order terms are `transfer`, which carries errors from class to class, and
    `missed_signal`. The module's docstring defines the matrices that it holds.
    """

    feature_margin = 1.0  # a lower bound on the stability of the equation for g

    def __init__(self, mixture: Mixture, weights: Array, ridge: float, traces: Array) -> None:
        """Build the resolvent from the training classes' effective `weights` and the `ridge`.

        `traces` holds the resolvent's normalised trace g_k on each class of neurons.
        """
        self.mixture, self.weights, self.ridge, self.traces = mixture, weights, ridge, traces
        self.moments = _sum_of_outer_products(mixture.train, weights)  # D
        scales = self._scales()  # Γ
        self.damping = _inverses(np.eye(scales.shape[1]) + _products(scales, self.moments))  # P
        self.gains = _products(self.damping, scales)  # q

    def _scales(self) -> Array:
        return np.full((1, 1, 1), 1 / self.ridge)

    def transfer(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the matrix T by which each training class e passes error to class c of `rows`.

        T_ce = Σ_j S_cj S_ej (a_cᵀ q_j a_e)²/n, where S are the classes' variances in column j, a
        their vectors of slopes, and q_j that column's `gains`.
        """
        mixture = self.mixture
        return _mean_squares(rows, self.gains, mixture.train, mixture.gamma * mixture.columns)

    def ridge_response(self) -> Array:
        """Return −∂χ/∂λ at fixed weights, for each training class's susceptibility χ."""
        mixture = self.mixture
        return mixture.train.variances @ (mixture.gamma * mixture.columns * self.gains.ravel() ** 2)

    def missed_signal(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the squared error that shrinking a unit signal leaves in each class of `rows`.

        For class c it is F_c = Σ_j β_j² S_cj (1 − a_cᵀ q_j C_j)². S_cj is the class's variance in
        column j, a_c its vector of slopes, and q_j and C_j the column's `gains` and `_alignments`.
        """
        fitted = rows.vectors @ np.einsum("jst,jt->sj", self.gains, self._alignments())
        return (rows.variances * (1 - fitted) ** 2) @ self.mixture.energies

    def next_traces(self, weights: Array) -> Array:
        """Return Newton's next trace for each class of neurons; unchanged if there are none.

        `weights` are the training classes' effective weights at the next susceptibilities.
        """
        return self.traces

    def _alignments(self) -> Array:
        """Return each column's weighted sum of the training classes' vectors of slopes.

        It is C_j = Σ_c u_c S_cj a_c, for the classes' effective weights u, variances S and vectors
        a. The shape is (columns, rank).
        """
        train = self.mixture.train
        return train.variances.T @ (self.weights[:, None] * train.vectors)


class FeatureResolvent(Resolvent):
    """The deterministic equivalent of ridge's resolvent on random features.

    The randomness of the features' weights adds a term to `transfer` and to `missed_signal`, but
    only for two members that `share_features`.
    """

    def __init__(self, mixture: Mixture, weights: Array, ridge: float, traces: Array) -> None:
        assert mixture.width is not None
        self.widths = mixture.width * mixture.neurons.shares  # mρ/n
        super().__init__(mixture, weights, ridge, traces)
        self.unfitted = self._unfitted_variances(mixture.train)  # ω
        self.inverse_delta = self._invert_delta()
        self.coupling = self.widths[:, None] * (self.inverse_delta @ self.unfitted.T)  # mρζ/n

    def _scales(self) -> Array:
        mixture = self.mixture
        return _sum_of_outer_products(mixture.neurons, self.widths * self.traces / mixture.gamma)

    def _invert_delta(self) -> Array:
        """Return the inverse Jacobian Δ⁻¹ of the neuron traces' equation; set `feature_margin`.

        Δ = diag(1/g²) − M, for the traces g and the feedback M between classes of neurons. Until
        Newton's method has converged, Δ takes 1/g from the right side of its equation. Its
        diagonal comes from the row sums of Δ diag(g), in which no term is negative.
        """
        mixture, traces = self.mixture, self.traces
        remainders = _products(self.moments, self.damping)  # N
        feedback = _mean_squares(mixture.neurons, remainders, mixture.neurons, mixture.columns)
        feedback *= self.widths * traces / mixture.gamma  # M diag(g)
        source, fed_back = self.ridge + self.weights @ self.unfitted, feedback.sum(axis=1)
        reciprocals = source + fed_back
        margins = np.maximum(traces * reciprocals - 1, 0) + source / reciprocals
        self.feature_margin = float(margins.min())
        feedback /= reciprocals[:, None]
        np.fill_diagonal(feedback, 0)
        system = np.diag(margins + feedback.sum(axis=1)) - feedback
        return traces[:, None] * _inverses(system) / reciprocals

    def transfer(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the matrix by which each training class e passes error to class c of `rows`.

        Members that `share_features` add m Σ_k ρ_k ω_ck ζ_ek/n to `Resolvent.transfer`. Here ρ_k
        is the share of neuron class k, ω the neurons' unfitted variances, and ζ_e is
        `inverse_delta` times ω_e.
        """
        transfer = super().transfer(rows)
        if share_features:
            is_training = rows is self.mixture.train
            unfitted = self.unfitted if is_training else self._unfitted_variances(rows)
            transfer += unfitted @ self.coupling
        return transfer

    def ridge_response(self) -> Array:
        return self.coupling.sum(axis=0)

    def missed_signal(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the squared error that shrinking a unit signal leaves in each class c of `rows`.

        Members that `share_features` add ψ Σ_k ρ_k ζ_ck Σ_j β_j² V_kj (P_jᵀ C_j)_k² to
        `Resolvent.missed_signal`. Here ψ = m/d, neuron class k has the share ρ_k and the variances
        V_kj, and ζ_c is `inverse_delta` times the neurons' unfitted variances on class c. P_j and
        C_j are column j's `damping` and `_alignments`.
        """
        mixture, missed = self.mixture, super().missed_signal(rows)
        if not share_features:
            return missed
        neurons = mixture.neurons
        damped = neurons.vectors @ np.einsum("js,jst->tj", self._alignments(), self.damping)
        aligned = self.widths / mixture.gamma * ((neurons.variances * damped**2) @ mixture.energies)
        return missed + self._unfitted_variances(rows) @ (aligned @ self.inverse_delta)

    def next_traces(self, weights: Array) -> Array:
        return self.inverse_delta @ (self.ridge + weights @ self.unfitted)

    def _unfitted_variances(self, rows: Rows) -> Array:
        """Return the variance ω_ck of a neuron of class k that stays unfitted on row class c."""
        mixture = self.mixture
        return rows.chaos + _mean_squares(rows, self.damping, mixture.neurons, mixture.columns)


# Below, a stack holds a square matrix for each column. NumPy's routines for stacks are slow on
# matrices of one entry, which are the usual ones, and so these take plain arithmetic.


def _products(first: Array, second: Array) -> Array:
    """Return the products of two stacks of matrices."""
    return first * second if first.shape[-1] == 1 else first @ second


def _inverses(matrices: Array) -> Array:
    """Return the inverse of a matrix, or of each in a stack."""
    return np.asarray(1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices))


def _sum_of_outer_products(classes: Classes, weights: Array) -> Array:
    """Return, for each column j, the matrix Σ_c weights_c variances_cj v_c v_cᵀ.

    The sum is over the `classes` c, and v_c is a class's vector of slopes.
    """
    count, rank = classes.vectors.shape
    outer = (weights[:, None] * classes.vectors)[:, :, None] * classes.vectors[:, None, :]
    return (classes.variances.T @ outer.reshape(count, -1)).reshape(-1, rank, rank)


def _mean_squares(left: Classes, matrices: Array, right: Classes, weights: Array) -> Array:
    """Return Σ_j weights_j S_cj S_ej (v_cᵀ X_j v_e)², for classes c on the left, e on the right.

    S are the classes' variances, v their vectors, and X the stack of `matrices`.
    """
    rank = matrices.shape[-1]
    if rank == 1:
        scales = np.sqrt(weights) * matrices.ravel()
        second = right.vectors**2 * right.variances * scales
        first = second if left is right else left.vectors**2 * left.variances * scales
        return first @ second.T
    side_by_side, squares = matrices.transpose(1, 0, 2).reshape(rank, -1), []
    for vector, variances in zip(left.vectors, left.variances, strict=True):
        overlaps = (vector @ side_by_side).reshape(-1, rank) @ right.vectors.T
        squares.append((weights * variances) @ (overlaps**2 * right.variances.T))
    return np.array(squares)

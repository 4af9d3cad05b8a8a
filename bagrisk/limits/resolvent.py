"""The sums over columns that give ridge's bias and variance, for classes of rows and of neurons.

They come from the deterministic equivalent of a member's resolvent (XᵀWX/n + λ)⁻¹, for the row
weights W. In it, each class c of training rows has one fixed weight u_c.

Rows of class c have the variances S_cj. Neurons (random features) of class k have the share ρ_k and
the variances V_kj. The vector a_c holds the slope of the activation's linear part for row class c
and each k, and b_ck² is the variance of the rest. There is one unknown g_k for each class of
neurons. With ψ = m/d, and sums over the training classes, each column j has the matrices

    D_j = Σ u_c S_cj a_c a_cᵀ        Γ_j = diag(ψ ρ_k V_kj g_k)        P_j = (I + Γ_j D_j)⁻¹

and q_j = P_j Γ_j, N_j = D_j P_j. From these,

    ω_ck = b_ck² + ⟨V_kj S_cj (P_jᵀ a_c)_k²⟩        M_kl = ψ ρ_l ⟨V_kj V_lj (N_j)_kl²⟩
    1/g_k = λ + Σ u_c ω_ck + Σ M_kl g_l             Δ = diag(1/g²) − M

The matrices are held on the span of the a_c, whose dimension may be far below the number of classes
of neurons. Without random features Γ_j = 1/λ, and every term in ω is absent.
"""

from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.mixture import Classes, Mixture, Rows


class Resolvent:
    """The deterministic equivalent of ridge's inverse matrix (XᵀWX/n + λ)⁻¹, for row weights W.

    The rows fall into classes, each with its own column variances. The methods give the two parts
    of the risk on each class: `missed_signal` is the squared bias, and `transfer` turns noise on
    the training rows into variance. This base class is for a fit without random features.
    """

    feature_margin = 1.0  # a lower bound on the stability of the equation for g

    def __init__(self, mixture: Mixture, weights: Array, ridge: float, traces: Array) -> None:
        """Build the limit of ridge's inverse matrix, for the classes of rows in `mixture`.

        `weights` holds each training class's share of the rows times E[w/(1 + wχ)], and `ridge` is
        λ. `traces` holds the inverse's mean diagonal entry on each class of random features.
        """
        self.mixture, self.weights, self.ridge, self.traces = mixture, weights, ridge, traces
        self._missed: dict[Rows, Array] = {}  # each kind of pair asks for these again
        self.moments = _sum_of_outer_products(mixture.train, weights)  # D
        scales = self._scales()  # Γ
        self.damping = _inverses(np.eye(scales.shape[1]) + _products(scales, self.moments))  # P
        self.gains = _products(self.damping, scales)  # q

    def _scales(self) -> Array:
        return np.full((1, 1, 1), 1 / self.ridge)

    def transfer(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the matrix T that turns noise on the training rows into variance of predictions.

        T_ce scales the variance that noise on training class e causes on class c of `rows`. It is
        Σ_j S_cj S_ej (a_cᵀ q_j a_e)²/n. S are the classes' variances in column j, a the slopes of
        the activation's linear part (1 without random features), and q_j is ridge's limiting
        inverse matrix at that column. `share_features` matters only with random features.
        """
        mixture = self.mixture
        return _mean_squares(rows, self.gains, mixture.train, mixture.gamma * mixture.columns)

    def ridge_response(self) -> Array:
        """Return how fast each training class's susceptibility χ falls as the penalty λ grows.

        The result is −∂χ/∂λ, with the classes' effective row weights E[w/(1 + wχ)] held fixed.
        """
        mixture = self.mixture
        return mixture.train.variances @ (mixture.gamma * mixture.columns * self.gains.ravel() ** 2)

    def missed_signal(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the squared bias on each class of `rows`, for true coefficients of length 1.

        For class c it is Σ_j β_j² S_cj (1 − k_cj)². S_cj is the class's variance in column j, and
        k_cj is the share of β_j that the fit keeps on that class. `share_features` matters only
        with random features.
        """
        if rows not in self._missed:
            fitted = rows.vectors @ np.einsum("jst,jt->sj", self.gains, self._alignments)
            self._missed[rows] = (rows.variances * (1 - fitted) ** 2) @ self.mixture.energies
        return self._missed[rows]

    def next_traces(self, weights: Array) -> Array:
        """Return Newton's next guess of g, which has an entry for each class of random features.

        g is the mean diagonal entry of ridge's inverse matrix (XᵀWX/n + λ)⁻¹ on that class.
        `weights` holds each training class's share of the rows times E[w/(1 + wχ)], at the next
        guess of its susceptibility χ. Without random features, g is returned unchanged.
        """
        return self.traces

    @cached_property
    def _alignments(self) -> Array:
        """The weighted covariance of each column with the fitted features, up to a scale.

        It is C_j = Σ_c u_c S_cj a_c. Training class c has the weight u_c, the variance S_cj in
        column j, and the slopes a_c of the activation's linear part. The shape is (columns, length
        of a_c).
        """
        train = self.mixture.train
        return train.variances.T @ (self.weights[:, None] * train.vectors)


class FeatureResolvent(Resolvent):
    """The limit of ridge's inverse matrix on random features, which gives its bias and variance.

    The randomness of the features' weights adds a term to the variance (`transfer`) and to the
    squared bias (`missed_signal`), but only for two members that have the same features.
    """

    def __init__(self, mixture: Mixture, weights: Array, ridge: float, traces: Array) -> None:
        assert mixture.width is not None
        self.widths = mixture.width * mixture.neurons.shares  # mρ/n
        super().__init__(mixture, weights, ridge, traces)
        self._unfitted: dict[Rows, Array] = {}
        self.unfitted = self._unfitted_variances(mixture.train)  # ω
        self.inverse_delta = self._invert_delta()
        self.coupling = self.widths[:, None] * (self.inverse_delta @ self.unfitted.T)  # mρζ/n

    def _scales(self) -> Array:
        mixture = self.mixture
        return _sum_of_outer_products(mixture.neurons, self.widths * self.traces / mixture.gamma)

    def _invert_delta(self) -> Array:
        """Return the matrix Δ⁻¹ by which feedback among the random features amplifies a change.

        Each class k of features has an unknown g_k, the mean diagonal entry of ridge's inverse
        matrix on that class, and an equation for 1/g_k. Their Jacobian is Δ = diag(1/g²) − M, where
        M_kl is how much g_l adds to 1/g_k. This method also sets `feature_margin`, a lower bound on
        the stability of those equations.

        Until Newton's method has converged, Δ takes 1/g from the right side of its equation. Its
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
        """Return the matrix that turns noise on the training rows into variance of predictions.

        The fit is ridge on random features. Entry (c, e) is for noise on class e of the training
        rows, and predictions on class c of `rows`. The variance is one that two members share.

        If the two have the same features (`share_features`), the entry gains m Σ_k ρ_k ω_ck ζ_ek/n.
        Here ρ_k is the share of feature class k, and ω_ck the variance of such a feature that acts
        as noise on class c. ζ_e is ω_e, amplified by the feedback among the features.
        """
        transfer = super().transfer(rows)
        if share_features:
            transfer += self._unfitted_variances(rows) @ self.coupling
        return transfer

    def ridge_response(self) -> Array:
        return self.coupling.sum(axis=0)

    def missed_signal(self, rows: Rows, *, share_features: bool = True) -> Array:
        """Return the squared bias of ridge on random features, for true coefficients of length 1.

        There is a value for each class of `rows`: the mean product of two members' errors when y
        has no noise. If the two have the same random features (`share_features`), they also share
        the error that the draw of those features causes, and that is added.

        On class c the addition is (m/d) Σ_k ρ_k ζ_ck Σ_j β_j² V_kj r_jk². Feature class k has the
        share ρ_k, and the variance V_kj in its weight on column j. r_jk scales the covariance of
        column j with such a feature that the fit leaves unexplained. ζ_ck is the feature's variance
        that acts as noise on class c, amplified by the feedback among the features.
        """
        mixture, missed = self.mixture, super().missed_signal(rows)
        if not share_features:
            return missed
        neurons = mixture.neurons
        damped = neurons.vectors @ np.einsum("js,jst->tj", self._alignments, self.damping)
        aligned = self.widths / mixture.gamma * ((neurons.variances * damped**2) @ mixture.energies)
        return missed + self._unfitted_variances(rows) @ (aligned @ self.inverse_delta)

    def next_traces(self, weights: Array) -> Array:
        return self.inverse_delta @ (self.ridge + weights @ self.unfitted)

    def _unfitted_variances(self, rows: Rows) -> Array:
        """Return the variance of a random feature that acts as noise, by class of row and feature.

        It is the variance of the activation's non-linear part, plus what the fit leaves of the
        linear part. The result has a row for each class in `rows`.
        """
        if rows not in self._unfitted:
            linear = _mean_squares(rows, self.damping, self.mixture.neurons, self.mixture.columns)
            self._unfitted[rows] = rows.chaos + linear
        return self._unfitted[rows]


# Below, a stack holds a square matrix for each column. NumPy's routines for stacks are slow on
# matrices of one entry, which are the usual ones, and so these take plain arithmetic.


def _products(first: Array, second: Array) -> Array:
    """Multiply two arrays of shape (columns, k, k), as one pair of matrices for each column."""
    return first * second if first.shape[-1] == 1 else first @ second


def _inverses(matrices: Array) -> Array:
    """Return the inverse of a matrix, or of each in a stack."""
    return np.asarray(1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices))


def _sum_of_outer_products(classes: Classes, weights: Array) -> Array:
    """Return, for each column j, the matrix Σ_c weights_c variances_cj v_c v_cᵀ.

    The sum is over the `classes` c of rows or of random features. `classes.variances` holds their
    variances in each column, and `classes.vectors` holds the vectors v_c.
    """
    count, rank = classes.vectors.shape
    outer = (weights[:, None] * classes.vectors)[:, :, None] * classes.vectors[:, None, :]
    return (classes.variances.T @ outer.reshape(count, -1)).reshape(-1, rank, rank)


def _mean_squares(left: Classes, matrices: Array, right: Classes, weights: Array) -> Array:
    """Return a weighted sum over the columns of squared bilinear forms, for each pair of classes.

    Entry (c, e) is Σ_j weights_j S_cj S_ej (v_cᵀ X_j v_e)², for class c of `left` and class e of
    `right`. S and v are the classes' `variances` and `vectors`, and X_j is `matrices[j]`.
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

"""Choosing the candidate whose error is least when each group of rows is left out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.core.streams import Streams
from bagrisk.ensembles.samplings import Subsample
from bagrisk.fit.candidates import Candidate, Search
from bagrisk.fit.columns import ColumnSummary, own_columns
from bagrisk.fit.independent_weights import weights_of_rows
from bagrisk.learners.left_out.regression import Draw, Regression, RegressionFit
from bagrisk.tables.groups import Groups

# Penalties are a quarter of a decade apart, and reach this many steps beyond the eigenvalues of
# XᵀX/n: always the first number, and up to the second while the best lies at an end.
STEPS_BEYOND, MOST_STEPS_BEYOND = 8, 32
TIE = 1e-9  # errors this close, relative to their size, differ only by rounding


@dataclass(frozen=True)
class Score:
    """The errors of one candidate, by which `fit` compares it with the others.

    Attributes
    ----------
    loo_error, loo_error_se : the mean squared error with each group of rows left out in turn, and
        its standard error.
    rescaled_train_error : the training error over (1 − θ)², where θ is a bag's share of the rows.
    ignores_units : True if rescaling the columns would not change the errors.
    """

    candidate: Candidate
    loo_error: float
    loo_error_se: float
    rescaled_train_error: float
    ignores_units: bool


@dataclass(frozen=True, eq=False)
class Selection:
    """The result of a search: every candidate's score, and the best one's score and fit.

    The fit's coefficients are in the units of the data, even if the columns were standardised.
    """

    scores: list[Score]
    best: Score
    fit: RegressionFit


def choose(features: Array, response: Array, groups: Groups, search: Search) -> Selection:
    """Score every candidate of the search by its left-out error, and select the best.

    Of equally good candidates the first wins, so raw columns are preferred to standardised ones.
    """
    scores: dict[Candidate, Score] = {}
    leader = _Leader()
    for standardize in search.scalings:
        scorer = _Scorer(features, response, groups, search, standardize, leader)
        candidates, found = scorer.candidates(), {}
        for candidate in candidates:
            raw = scores.get(replace(candidate, standardize=False))
            if raw is not None and raw.ignores_units:
                found[candidate] = replace(raw, candidate=candidate)
        found |= scorer.score([candidate for candidate in candidates if candidate not in found])
        scores |= scorer.with_further_ridges({each: found[each] for each in candidates})
    if leader.score is None or leader.fit is None:
        raise RunError("no candidate has a finite error; rescale the columns")
    return Selection(list(scores.values()), leader.score, leader.fit)


def fit_each(
    features: Array, response: Array, search: Search, candidates: list[Candidate] | None = None
) -> dict[Candidate, tuple[Array, float]]:
    """Return the coefficients and the intercept of each candidate, fitted to the given rows.

    By default the candidates are all those of the search.
    """
    groups, fits = Groups.singles(len(response)), _AllFits()
    for standardize in search.scalings:
        scorer = _Scorer(features, response, groups, search, standardize, fits)
        if candidates is None:
            scorer.with_further_ridges(scorer.score(scorer.candidates()))
        else:
            scorer.score([each for each in candidates if each.standardize == standardize])
    return fits.found


class _AllFits:
    def __init__(self) -> None:
        self.found: dict[Candidate, tuple[Array, float]] = {}

    def offer(self, score: Score, fit: RegressionFit) -> None:
        self.found[score.candidate] = fit.coefficients, fit.intercept


@dataclass
class _Leader:
    """A record of the candidate with the least left-out error so far, and of its fit.

    The other candidates' fits are discarded.
    """

    score: Score | None = None
    fit: RegressionFit | None = None

    def offer(self, score: Score, fit: RegressionFit) -> None:
        if score.loo_error < (self.score.loo_error * (1 - TIE) if self.score else math.inf):
            self.score, self.fit = score, fit


class _Scorer:
    """An object that fits candidates and measures their errors with each group of rows left out.

    It works on either the raw columns or, with `standardize`, standardised ones. Each candidate's
    errors and fit are passed to `keeper`, which stores either the best fit or all of them.
    """

    def __init__(
        self,
        features: Array,
        response: Array,
        groups: Groups,
        search: Search,
        standardize: bool,
        keeper: _Leader | _AllFits,
    ) -> None:
        self.groups, self.standardize, self.keeper = groups, standardize, keeper
        self.search, self.streams = search, Streams(search.seed, 0)
        self.factors = ColumnSummary.of(features).factors(search.intercept, standardize)
        self.features = features * self.factors
        self.on_columns = partial(
            Regression, response=response, groups=groups.labels, intercept=search.intercept
        )
        self.regression = self.on_columns(self.features)

    def score(self, candidates: list[Candidate]) -> dict[Candidate, Score]:
        """Fit the candidates, and return each one's score of left-out error.

        Unbagged fits share one decomposition. Subsamples that differ only in size are nested.
        """
        plain: list[Candidate] = []
        scores: dict[Candidate, Score] = {}
        nested: dict[tuple[float, int, float], list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            is_whole = candidate.drawn_by.is_constant() and candidate.column_share == 1
            if is_whole and isinstance(candidate.sampling, str):
                plain.append(candidate)
            elif candidate.sampling == "subsample":
                nested[candidate.ridge, candidate.bags, candidate.column_share].append(candidate)
            else:
                fits = self._fit(self._draws(candidate), candidate.ridge, candidate.column_share)
                scores |= self._record([candidate], fits)
        for (ridge, bags, share), family in nested.items():
            family.sort(key=lambda candidate: candidate.theta)
            counts = [Subsample(candidate.theta).rows(self.groups.count) for candidate in family]
            scores |= self._record(family, self._fit(self._nested(counts, bags), ridge, share))
        return scores | self._score_plain(plain)

    def candidates(self) -> list[Candidate]:
        """Return all the candidates to try, from the search's grid of settings.

        If the user gave no values of θ or λ, unbagged ridge fits are added. Their penalties reach
        beyond the eigenvalues of XᵀX/n at both ends.
        """
        listed = self.search.candidates(self.groups.count, self.standardize)
        return listed + self._ridges(-self._span - STEPS_BEYOND, STEPS_BEYOND + 1)

    def with_further_ridges(self, scores: dict[Candidate, Score]) -> dict[Candidate, Score]:
        """Return the candidates' `scores`, with the grid of ridge penalties extended if need be.

        If the best unbagged ridge fit is at an end of the default grid, further penalties beyond
        that end are fitted, and their errors are added.
        """
        lowest, beyond_highest = -self._span - STEPS_BEYOND, STEPS_BEYOND + 1
        ridges = {ridge: scores[ridge] for ridge in self._ridges(lowest, beyond_highest)}
        errors = [score.loo_error for score in ridges.values()]
        if errors and errors[0] < min(errors[1:]) * (1 - 1e-7):
            ridges = self.score(self._ridges(-self._span - MOST_STEPS_BEYOND, lowest)) | ridges
        elif errors and errors[-1] < min(errors[:-1]) * (1 - 1e-7):
            ridges |= self.score(self._ridges(beyond_highest, MOST_STEPS_BEYOND + 1))
        return {each: score for each, score in scores.items() if each not in ridges} | ridges

    @cached_property
    def _lengths(self) -> Array:
        lengths = self.regression.axes.lengths
        return lengths[lengths > 1e-12 * lengths.max()] if len(lengths) else np.ones(1)

    @property
    def _span(self) -> int:
        """The range of the eigenvalues of XᵀX, as 4 log₁₀(largest/least), rounded."""
        return round(8 * math.log10(self._lengths.max() / self._lengths.min()))

    def _ridges(self, start: int, stop: int) -> list[Candidate]:
        """Return unbagged ridge candidates on a logarithmic grid of penalties.

        Step k of the grid is 10^(k/4) times the largest eigenvalue of XᵀX/n, for k from `start` up
        to `stop`. The list is empty if the user gave the values of θ or λ to try.
        """
        if not self.search.is_automatic:
            return []
        largest = float(self._lengths.max()) ** 2 / self.regression.n
        stride = 2 if self.search.skips_bags else 1  # a tall table's error is flat near its best λ
        penalties = (largest * 10 ** (step / 4) for step in range(start, stop, stride))
        return [Candidate("none", 1.0, ridge, 1, self.standardize) for ridge in penalties]

    def _fit(self, draws: Iterator[Draw], ridge: float, share: float) -> list[RegressionFit]:
        """Fit and return ensembles that differ only in bag size, at the penalty `ridge`.

        Each of the `draws` holds one member's random groups of rows, for every bag size. Each
        member takes a `share` of the columns. If the share is below 1, each member is solved as a
        separate regression, and the members' coefficients and residuals are averaged.
        """
        if share == 1:
            return self.regression.fit(draws, ridge)
        d, totals, members = self.features.shape[1], list[RegressionFit](), 0
        for draw, columns in zip(draws, own_columns(self.search.seed, d, share), strict=False):
            fits = self.on_columns(self.features[:, columns]).fit([draw], ridge)
            fits = [fit.on_all_columns(columns, d) for fit in fits]
            totals = list(map(RegressionFit.__add__, totals, fits)) if totals else fits
            members += 1
        return [total * (1 / members) for total in totals]

    def _score_plain(self, candidates: list[Candidate]) -> dict[Candidate, Score]:
        ridges = [candidate.ridge for candidate in candidates]
        return self._record(candidates, self.regression.ridge_path(ridges)) if ridges else {}

    def _draws(self, candidate: Candidate) -> Iterator[Draw]:
        count, sampling = self.groups.count, candidate.drawn_by
        if sampling.has_independent_weights:
            weights = partial(weights_of_rows, sampling, self.search.seed, start=0, stop=count)
            return map(Draw.of_weights, map(weights, range(candidate.bags)))
        rng = self.streams.named("members", count, sampling)
        return (Draw.of_weights(sampling.draw(rng, count)) for _ in range(candidate.bags))

    def _nested(self, counts: list[int], bags: int) -> Iterator[Draw]:
        """Yield random subsamples of the groups of rows, for each of `bags` members in turn.

        A member shuffles the groups once. For each size k in `counts`, its subsample is the first k
        groups, so the smaller subsamples lie within the larger ones.
        """
        rng, largest = self.streams.named("orders", self.groups.count), counts[-1]
        for _ in range(bags):
            order = rng.permutation(self.groups.count)[:largest]
            yield Draw(order, np.ones(largest), np.array(counts))

    def _record(
        self, candidates: list[Candidate], fits: Iterable[RegressionFit]
    ) -> dict[Candidate, Score]:
        scores = {}
        for candidate, fit in zip(candidates, fits, strict=True):
            outside = (1 - candidate.theta) ** 2
            rescaled = float(np.mean(fit.residuals**2)) / outside if outside else math.nan
            error, se = self.groups.mean_and_error(fit.left_out_residuals**2)
            scores[candidate] = score = Score(
                candidate, error, se, rescaled, not fit.depends_on_column_scale
            )
            self.keeper.offer(
                score, replace(fit, coefficients=fit.coefficients * self.factors + 0.0)
            )
        return scores

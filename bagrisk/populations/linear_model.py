"""The linear model as a population: its distribution, with the ways to draw from it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

from bagrisk.core.streams import Streams
from bagrisk.populations.drawing import draw_sample, takes_shared_columns
from bagrisk.populations.linear_law import LinearLaw
from bagrisk.populations.new_rows import has_own_axes
from bagrisk.populations.population import DrawsPairs
from bagrisk.populations.profiles import RowClasses
from bagrisk.populations.reduced import can_reduce, reduced_columns
from bagrisk.populations.responses import AntitheticPairs, Responses, SignalsAndNoises
from bagrisk.populations.sample import DrawRequest, Sample, Shape
from bagrisk.populations.shared_columns import SharedColumns


class LinearModel(LinearLaw, DrawsPairs):
    """The population of the linear model y = xᵀβ + ε and its variants, with methods to draw it.

    Its settings are those of `LinearLaw`. Where the learner allows, it saves work by drawing fewer
    columns, or by sharing one draw across a sweep.
    """

    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        return draw_sample(self, request, streams)

    @classmethod
    def drawer(
        cls, wanted: Sequence[tuple[Self, DrawRequest]], streams: Streams
    ) -> Callable[[Self, DrawRequest], Sample]:
        """Return a function that draws each of the `wanted` samples, which are in ascending d.

        Populations whose X has independent entries of variance 1 share one draw of the columns:
        the widest X is drawn, and the narrower ones take its first columns.
        """
        white = [model for model, request in wanted if takes_shared_columns(model, request)]
        columns = SharedColumns(white[-1], streams) if white else None
        return lambda model, request: draw_sample(model, request, streams, columns)

    def draw_pair(
        self, request: DrawRequest, first: Streams, second: Streams
    ) -> tuple[Sample, Sample]:
        assert request.real_columns  # or each sample would have coordinates of its own
        one, other = (self.on_features(self.draw(request, own), own) for own in (first, second))
        return one, other

    @cached_property
    def row_classes(self) -> dict[str, RowClasses]:
        return {"training": self.training_classes, "test": self.new_row_law.classes(self.test_rows)}

    def responses(self, request: DrawRequest) -> Responses:
        r = self.r if self.scales_with_r else 1.0
        if self.has_labels or request.is_linear is False:
            return Responses(request.draws, r, self.sigma)
        if request.is_linear is None:
            return AntitheticPairs(request.draws, r, self.sigma)
        draws = self.n if request.exact else request.draws
        return SignalsAndNoises(draws, r, self.sigma, request.exact)

    def shape(self, request: DrawRequest) -> Shape:
        if can_reduce(self, request):
            columns = reduced_columns(self, request.draws)
            return Shape(columns, columns, has_moments=True)
        rotates = not self.covariance.is_diagonal and (
            request.real_columns or not self.law.has_normal_rows
        )
        rotates |= has_own_axes(self.covariance, self.new_rows)
        is_mapped = self.features is not None
        has_moments = not is_mapped and self.link is None
        return Shape(self.d, self.fitted_columns, has_moments, rotates, is_mapped)

    @property
    def family(self) -> Hashable:
        """A key for the populations that share their bags, and so are run together.

        Eigenvectors are slow to find and only a few are kept, so no family has more than one set.
        """
        if has_own_axes(self.covariance, self.new_rows):
            return self.draw_key
        axes = None if self.covariance.is_diagonal else (self.covariance, self.d)
        return self.n, self.entries, axes

    @cached_property
    def draw_key(self) -> Hashable:
        return (self.n, self.entries) if self.is_white else self.unscaled().before_features

    @property
    def design_key(self) -> Hashable:
        return self.n, self.d, self.entries, self.covariance, self.profile, self.features

    def unscaled(self) -> Self:
        return replace(self, r=1.0 if self.scales_with_r else self.r, sigma=1.0)

"""Traits that a population declares: what is known of its distribution, and how it grows.

The defaults claim nothing that allows a shortcut.
"""

from typing import NamedTuple

from bagrisk.populations.noises import GAUSSIAN, Noise


class KnownLaw(NamedTuple):
    """What is known of the distribution of made-up rows.

    Attributes
    ----------
    has_coefficients : whether a linear fit estimates a true β, on identically distributed rows.
    has_normal_rows : whether x is Gaussian.
    has_normal_noise : whether y is a number with Gaussian noise added.
    has_exchangeable_rows : whether a row's place among the n says nothing about it.
    redraws_responses : whether one X can be given any number of responses.
    noise : the law of the noise that is added to y.
    """

    has_coefficients: bool = False
    has_normal_rows: bool = False
    has_normal_noise: bool = False
    has_exchangeable_rows: bool = True
    redraws_responses: bool = False
    noise: Noise = GAUSSIAN


class Growth(NamedTuple):
    """How a population changes when n and d grow together.

    Attributes
    ----------
    is_possible : whether it can be drawn at any multiple of its size.
    has_limit : whether it stays the same problem.
    has_fixed_size : whether a file fixes d, so that it can grow only by being `repeated`.
    resizes_exactly : whether `resized` keeps every share that defines it, up to rounding.
    block_shares : the shares of its classes of rows, or blocks of columns, which are rounded.
    signal_share : the share of the columns on which the signal is not 0, which is rounded too.
    """

    is_possible: bool = True
    has_limit: bool = True
    has_fixed_size: bool = False
    resizes_exactly: bool = True
    block_shares: tuple[float, ...] = ()
    signal_share: float = 1.0

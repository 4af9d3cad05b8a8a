"""Other ways to write the same estimator, which mostly lead to another of our theories.

Each function takes a spec, and returns its twin, or None if it has none of that kind.
"""

import numpy as np


def _has(spec, *names):
    return any(name in spec for name in names)


def _is_random_and_isotropic(spec):
    return not _has(spec, "data", "profile", "covariance", "test_covariance", "signal")


def identity_as_polynomial(spec):
    if spec.get("activation") == "identity":
        return spec | {"activation": {"polynomial": [0, 1, 0]}}
    return None


def linear_features(spec):
    """A Gaussian sketch of the columns is a set of linear features for each member."""
    if spec.get("column_sampling") != "gaussian" or "d" not in spec or _has(spec, "width", "m"):
        return None
    if isinstance(share := spec.get("column_share", 1), str):
        return None
    twin = {k: v for k, v in spec.items() if k not in ("column_sampling", "column_share", "delta")}
    width = share * spec["d"] / spec["n"]
    return twin | {"width": width, "activation": "identity", "feature_draw": "independent"}


def profile_of_one_class(spec):
    if "d" not in spec or spec["d"] > 1e5 or not _is_random_and_isotropic(spec):
        return None
    twin = {k: v for k, v in spec.items() if k not in ("d", "delta")}
    return twin | {"profile": {"file": np.ones((1, int(spec["d"])))}}


def identity_link(spec):
    if _has(spec, "data", "link", "delta", "response"):
        return None
    return spec | {"link": {"polynomial": [0, 1, 0]}}


def huber_without_a_corner(spec):
    """On heavy-tailed noise the corner matters however far out it is."""
    if _has(spec, "loss", "member", "noise", "r", "snr", "sigma", "covariance", "test_covariance"):
        return None
    if spec.get("ridge") == 0 and "best" in (spec.get("theta"), spec.get("column_share")):
        return None  # least squares may then interpolate, and Huber's loss may not
    return spec | {"loss": {"huber": 1e9}}


def shift_to_the_same(spec):
    covariance = spec.get("covariance", "identity")
    if _has(spec, "data", "profile", "test_covariance") or "rotate" in covariance:
        return None
    return spec | {"test_covariance": covariance}


def weights_of_0_and_1(spec):
    theta = spec.get("theta", 1 - 1 / np.e)
    if spec["sampling"] not in ("bernoulli", "subsample") or theta == "best":
        return None
    law = {"values": [0, 1], "probabilities": [1 - theta, theta]}
    return {k: v for k, v in spec.items() if k != "theta"} | {"sampling": law}


def inner_products(left, right):
    return left @ right.T


def linear_kernel_of_ones_own(spec):
    if "data" not in spec or spec.get("kernel", "linear") != "linear":
        return None
    return spec | {"kernel": inner_products}


TWINS = [
    identity_as_polynomial,
    linear_features,
    profile_of_one_class,
    identity_link,
    huber_without_a_corner,
    shift_to_the_same,
    weights_of_0_and_1,
    linear_kernel_of_ones_own,
]

import numpy as np
import scipy.linalg

from bagrisk import BaggedRidge


def test_a_fit_is_the_same_when_the_quick_driver_does_not_converge(monkeypatch):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.integers(2, size=(30, 8)), 5, axis=1).astype(float)
    y = x[:, 0] + rng.standard_normal(30)
    expected = BaggedRidge(random_state=0).fit(x, y).predict(x)
    real, failures = scipy.linalg.svd, []

    def failing(matrix, lapack_driver="gesdd", **options):
        if lapack_driver == "gesdd":
            failures.append(matrix.shape)
            raise scipy.linalg.LinAlgError("SVD did not converge")
        return real(matrix, lapack_driver=lapack_driver, **options)

    monkeypatch.setattr(scipy.linalg, "svd", failing)
    found = BaggedRidge(random_state=0).fit(x, y).predict(x)
    assert failures
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)

import numpy as np
from pytest import approx

from bagrisk.core.streams import Streams
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.shared_columns import SharedColumns
from tests.tolerances import rounding


def test_every_width_has_its_own_gram_matrix_and_the_leading_columns():
    columns = SharedColumns(LinearModel(n=6, gamma=5), Streams(0, 0))
    designs = [columns.design(d) for d in (1, 5, 6, 6, 7, 12, 23, 30)]
    for design in designs:
        assert np.array_equal(design.matrix, designs[-1].matrix[:, : design.d])
        assert design.gram == approx(design.matrix @ design.matrix.T, abs=rounding(40))

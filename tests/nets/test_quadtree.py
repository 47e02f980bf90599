import jax
import numpy as np
import pytest
from reference_quadtree import extract_connections_recursively

from nelib.nets import Quadtree


@pytest.mark.parametrize("tree", [Quadtree(1, 1), Quadtree(1, 3), Quadtree(2, 4, 0.1, 0.02, 0.1)])
def test_extract_connections_matches_recursive_algorithm(tree):
    extract_connections, connection_count = jax.jit(tree.extract_connections), 0
    for a, b, c, d in np.random.default_rng(0).normal(0, 3, (40, 4)):

        def f(x, y, a=a, b=b, c=c, d=d):
            return np.sin(a * x + b * y * y + c) * np.exp(-((x + d * y) ** 2) / 4)

        expected = extract_connections_recursively(tree, f)
        weights = np.asarray(extract_connections(f(*tree.query_points.T))).tolist()
        actual = {tuple(point): w for point, w in zip(tree.positions.tolist(), weights, strict=True) if w}
        assert actual == pytest.approx(expected, abs=1e-6)
        connection_count += len(expected)
    assert connection_count > 20


def test_extract_connections_finds_none_in_constant_pattern():
    tree = Quadtree(2, 3)
    assert not tree.extract_connections(np.ones(len(tree.query_points))).any()

import numpy as np
import pytest

from errscope.models.ensemble import forest, network
from tests.naive import ensemble as naive


@pytest.mark.parametrize("seed", range(3))
def test_the_network_gradient_matches_finite_differences(seed):
    random = np.random.default_rng(seed)
    state, layers = network._allocate((4, 5, 5, 2 + seed))
    state.mean[:], state.curvature[:] = random.normal(0, 0.6, len(state.mean)), 1
    inputs = random.normal(size=(30, 4)).astype(np.float32)
    labels = random.integers(2 + seed, size=30).astype(np.int32)
    batches, zero = random.integers(30, size=(1, len(layers.units[0]))), np.float32(0)
    noise = np.zeros_like(state.mean)
    network._descend(
        inputs, labels, batches, state, layers, noise, np.zeros(1, int), zero, zero, 0.1
    )

    weights = [layer.astype(float) for layer in layers.weights]
    arguments = weights, inputs[batches[0]], labels[batches[0]], 0.1
    before = naive.network_loss(*arguments)
    for layer, gradient in zip(weights, layers.gradients, strict=True):
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-7
            slope = (naive.network_loss(*arguments) - before) / 1e-7
            layer[place] -= 1e-7
            assert gradient[place] == pytest.approx(slope, abs=1e-3)


def _grown(seed, price=2.0):
    random, classes = np.random.default_rng(seed), 2 + seed % 3
    ranks = random.integers(forest._RANKS, size=(3, 150)).astype(np.uint16)
    clean = ((ranks[0] > 1500) + 2 * (ranks[1] > 3000)) % classes
    labels = np.where(random.random(150) < 0.15, random.integers(classes, size=150), clean)
    search = forest._Search.over(ranks, labels, classes)
    tree, tastes = forest._Tree.empty(classes), np.ones(1000)
    forest._regrow(search, forest._Tree.empty(classes), tree, np.arange(3), tastes, price, 1)
    return search, tree, (ranks, labels, classes)


@pytest.mark.parametrize("seed", range(6))
def test_a_tree_starts_with_the_best_split_and_knows_its_evidence(seed):
    _, tree, rows = _grown(seed)
    ranks, cuts = rows[0], range(127, forest._RANKS, 128)
    chosen = naive.best_split_evidence(ranks[[tree.column[0]]], *rows[1:], [tree.cut[0]])
    assert chosen == pytest.approx(naive.best_split_evidence(*rows, cuts))
    assert tree.evidence[0] == pytest.approx(naive.tree_evidence(tree, *rows, 2.0))


@pytest.mark.parametrize("seed", range(6))
def test_a_refined_cut_is_the_likeliest(seed):
    search, old, rows = _grown(seed)
    new = forest._Tree.empty(rows[2])
    forest._regrow(search, old, new, np.arange(0), np.ones(1000), 2.0, 0)
    best = max(naive.root_likelihood(old, *rows, cut) for cut in rows[0][old.column[0]])
    assert naive.root_likelihood(old, *rows, new.cut[0]) == pytest.approx(best)

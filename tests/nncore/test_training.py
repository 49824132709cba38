"""`nncore.train` follows the documented update rule and detects divergence."""

import tracemalloc

import numpy as np
import pytest

import nncore
from nncore import DivergenceError, Network

GENERATOR = np.random.default_rng(0)
X, T = GENERATOR.normal(size=(7, 2)), GENERATOR.random((7, 3))
LINEAR_UNIT = Network([[[0.0]]])  # y = w x; on x = t = 1 an update multiplies the error by 1 − rate


def train_reference(net, *, rate, epochs, batch_size, momentum, shuffle, seed):
    """Apply the documented update rule to `net`, using only `gradients` and `error`."""
    generator, size, layer_count = (
        np.random.default_rng(seed),
        batch_size or len(X),
        len(net.weights),
    )
    changes, losses = [0.0] * 2 * layer_count, []
    for _ in range(epochs):
        order = generator.permutation(len(X)) if shuffle else np.arange(len(X))
        losses.append(0.0)
        for start in range(0, len(X), size):
            x, t = X[order[start : start + size]], T[order[start : start + size]]
            losses[-1] += net.error(x, t) * (len(x) / len(X) if net.loss == "mse" else 1)
            weight_gradients, bias_gradients = net.gradients(x, t)
            pairs = zip(changes, [*weight_gradients, *bias_gradients], strict=True)
            changes = [momentum * change - rate * gradient for change, gradient in pairs]
            new = [a + b for a, b in zip([*net.weights, *net.biases], changes, strict=True)]
            net = Network(new[:layer_count], new[layer_count:], net.activations, net.loss)
    return nncore.Run(net, np.array(losses))


def assert_matches_reference(net, **options):
    runs = nncore.train(net, X, T, **options), train_reference(net, **options)
    actual, expected = ([*r.network.weights, *r.network.biases, r.losses] for r in runs)
    for a, b in zip(actual, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-11, strict=True)


@pytest.mark.parametrize("loss", nncore.LOSSES)
@pytest.mark.parametrize("batch_size", [None, 1, 3, 100], ids="batch_size={}".format)
@pytest.mark.parametrize("momentum", [0, 0.8], ids="momentum={}".format)
@pytest.mark.parametrize("shuffle", [False, True], ids=["ordered", "shuffled"])
def test_train_matches_reference(loss, batch_size, momentum, shuffle):
    net = Network.random([2, 4, 3], ["tanh", "softmax"], loss)
    options = {"batch_size": batch_size, "momentum": momentum, "shuffle": shuffle}
    assert_matches_reference(net, rate=0.1, epochs=3, seed=5, **options)


@pytest.mark.parametrize("max_stored", [1, 2 * T.size], ids=["one-value", "two-epochs"])
def test_memory_limits_do_not_change_result(monkeypatch, max_stored):
    monkeypatch.setattr("nncore.training.STORED_NET_INPUTS", max_stored)
    monkeypatch.setattr("nncore.training.MAX_CACHED_BATCHES", 1)
    options = {"batch_size": 2, "momentum": 0.5, "shuffle": True, "seed": 1}
    assert_matches_reference(Network.random([2, 4, 3]), rate=0.05, epochs=5, **options)


def test_single_layer_follows_delta_rule():
    run = nncore.train(Network([[[1, -1]]], [[0.5]]), [[2, 3]], [[1.5]], rate=0.25, epochs=1)
    assert run.network.weights[0].tolist() == [[2, 0.5]]  # t − y = 2
    assert run.network.biases[0].tolist() == [1]
    assert run.losses.tolist() == [2]


def test_hidden_layer_learns_xor():
    x, t = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]]
    net = Network.random([2, 4, 1], ["tanh", "sigmoid"], "cross-entropy")
    assert nncore.train(net, x, t, rate=0.3, epochs=500).network.predict(x).round().tolist() == t


def test_train_does_not_create_biases():
    run = nncore.train(Network([[[1]], [[1]]], [None, [0]], "identity"), [[0]], [[1]], epochs=2)
    assert run.network.biases[0] is None
    assert run.network.biases[1] == pytest.approx(0.19)
    assert np.ravel(run.network.weights).tolist() == [1, 1]  # the hidden output stayed 0


def test_train_does_not_mutate_arguments():
    net, x, t = Network.random([2, 3]), X.copy(), T.copy()
    before = net.predict(x)
    run = nncore.train(net, x, t, batch_size=2, momentum=0.5, shuffle=True, epochs=3)
    for after, original in [(x, X), (t, T), (net.predict(x), before)]:
        np.testing.assert_array_equal(after, original)
        assert after.flags.writeable
    assert not run.losses.flags.writeable


def test_memory_grows_only_by_loss_history():
    def measure_peak_memory(epochs):
        tracemalloc.start()
        try:
            nncore.train(net, X, T, rate=0.01, epochs=epochs)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    net = Network.random([2, 4, 3])
    assert measure_peak_memory(4500) - measure_peak_memory(500) < 2 * 8 * 4000


@pytest.mark.parametrize("epochs", [20, 100_000], ids=["finite-loss", "overflowing-loss"])
def test_divergence_error_names_epoch(epochs):
    with pytest.raises(DivergenceError, match=r"epoch 5: .* Lower the rate \(now 11\)") as raised:
        nncore.train(LINEAR_UNIT, [[1]], [[1]], rate=11, epochs=epochs)
    assert raised.value.values["loss"] == pytest.approx(0.5e8)


def test_overflow_in_last_update_is_divergence():
    with pytest.raises(DivergenceError, match="epoch 1"):
        nncore.train(LINEAR_UNIT, [[1]], [[1]], rate=1e200, epochs=1)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_overshoot_in_last_of_several_batches_is_divergence(batch_size):
    x, t = [[0], [0], [1e9]], [[0], [0], [1]]
    with pytest.raises(DivergenceError, match="epoch 1"):
        nncore.train(Network([[[0]]], None, "identity"), x, t, epochs=1, batch_size=batch_size)


def test_infinite_weight_of_saturated_unit_is_divergence():
    with pytest.raises(DivergenceError, match="epoch 1"):
        nncore.train(Network([[[0]]], None, "tanh"), [[1e200]], [[1]], rate=1e200, epochs=1)


def test_divergence_error_names_network_index():
    with pytest.raises(DivergenceError) as raised:
        nncore.train(Network([[[[1.0]], [[0.0]]]]), [[1]], [[1]], rate=11, epochs=20)
    assert raised.value.values["network"] == (1,)


def test_single_epoch_overshoot_is_not_divergence():
    assert nncore.train(LINEAR_UNIT, [[1000]], [[1]], rate=1, epochs=1).network.weights[0] == 1000


def test_large_decreasing_loss_is_not_divergence():
    assert nncore.train(LINEAR_UNIT, [[1]], [[1e12]], rate=0.01, epochs=20).losses[-1] > 1e20


def test_noise_after_zero_initial_loss_is_not_divergence():
    net = Network.random([2, 3])
    nncore.train(net, X, net.predict(X) + 1e-15, rate=0.3, batch_size=1)

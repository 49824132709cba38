"""Gradient descent: the delta rule for one layer, and backpropagation for several."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nncore.arrays import Array, Values, make_read_only
from nncore.descent import Update, broadcast_nonnegative, create_update_function
from nncore.divergence import MAX_LOSS_RATIO, create_divergence_error, has_diverged
from nncore.network import Network
from nncore.propagation import Propagation
from nncore.settings import as_count, as_momentum, as_rate
from nncore.summaries import format_summary
from nncore.workspace import Workspace

# On a small problem a loss costs as much as an update, so the losses of many epochs are computed
# together, from up to this many stored net inputs.
STORED_NET_INPUTS = 4096
# The views of the batches are created once and cached, up to this count, which limits their memory.
MAX_CACHED_BATCHES = 10_000


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `train`.

    Attributes:
        network: The trained network.
        losses: Shape (epochs, ...). The loss of an epoch covers all samples, each with the output
            that it had just before its batch's update. With one batch, that is `error(x, t)` at the
            start of the epoch.
    """

    network: Network
    losses: Array  # (epochs, ...)

    def __repr__(self) -> str:
        return format_summary(
            self,
            network=self.network,
            epochs=len(self.losses),
            first_loss=self.losses[0],
            last_loss=self.losses[-1],
        )


@np.errstate(all="ignore")
def train(
    net: Network,
    x: Values,
    t: Values,
    *,
    rate: float = 0.1,
    epochs: int = 100,
    batch_size: int | None = None,
    momentum: float = 0.0,
    shuffle: bool = False,
    seed: int = 0,
    decay: Values | float = 0.0,
    update_biases: bool = True,
    shares: Values | None = None,
    watch: Callable[[Network], object] | None = None,
) -> Run:
    """Train a copy of `net` by gradient descent.

    After each batch, change = momentum · previous change − rate · gradient, and w += change.

    Args:
        net: The initial network, or a stack of networks with the leading axes `...`.
        x: Inputs of shape (samples, inputs).
        t: Targets of shape (samples, outputs).
        rate: The learning rate, greater than 0.
        epochs: The number of passes over the samples.
        batch_size: The number of samples per update (the last may have fewer), or None for all.
        momentum: At least 0 and less than 1.
        shuffle: If true, each epoch uses the next `permutation(samples)` of
            `np.random.default_rng(seed)` as its sample order.
        seed: The seed for `shuffle`.
        decay: One number, or one for each network. Adds decay · w to the gradient of each weight,
            but not of a bias.
        update_biases: If false, the biases are frozen.
        shares: Sample weights of shape (..., samples), which multiply each sample's loss. A weight
            of 0 holds the sample out from that network.
        watch: A callback that receives the network after each update.

    Returns:
        The trained network and the loss of each epoch.

    Raises:
        ShapeError: `x` or `t` has the wrong shape.
        DataError: An entry is not a finite real number, a target is outside the range of the loss,
            or the initial network overflows.
        SettingError: An option is outside its valid range.
        NotDifferentiableError: A layer has the activation step or sign.
        DivergenceError: A loss or weight is not finite, or the final loss is far above the initial
            loss (see `nncore.divergence`).
    """
    rate, momentum, epochs = as_rate(rate), as_momentum(momentum), as_count("epochs", epochs)
    seed = as_count("seed", seed, minimum=0)
    workspace = net.create_workspace(x)
    parameters, sample_count = workspace.parameters, workspace.sample_count
    targets = workspace.prepare_targets(t)
    batch_length = (
        sample_count
        if batch_size is None
        else min(as_count("batch_size", batch_size), sample_count)
    )

    generator = np.random.default_rng(seed) if shuffle and batch_length < sample_count else None
    stack = net.weights[0].shape[:-2]
    if shares is not None:
        shares = broadcast_nonnegative("shares", shares, (*stack, sample_count))[..., np.newaxis, :]

    def build_network() -> Network:
        return Network(*parameters.split(parameters.vector), net.activations, net.loss)

    def update_and_notify() -> None:
        update()
        if watch and np.isfinite(parameters.vector).all():  # otherwise DivergenceError follows
            watch(build_network())

    update = create_update_function(
        parameters, rate, momentum, broadcast_nonnegative("decay", decay, stack), update_biases
    )
    run_epoch, compute_last_batch_loss = _create_epoch_runner(
        workspace, targets, shares, batch_length, generator
    )
    epochs_per_block = max(1, STORED_NET_INPUTS // (math.prod(stack) * targets.size))
    stored_nets = np.empty((epochs_per_block, *stack, *targets.shape), order=parameters.order)
    stored_ys = np.empty_like(stored_nets)

    def run_block(epoch_count: int) -> tuple[Array, Array]:
        if epochs_per_block == 1:  # a large epoch is not copied
            return run_epoch(update_and_notify if watch else update)
        for i in range(epoch_count):
            stored_nets[i], stored_ys[i] = run_epoch(update_and_notify if watch else update)
        return stored_nets[:epoch_count], stored_ys[:epoch_count]

    # The extra row is the final loss, which checks the last update.
    losses = np.empty((epochs + 1, *stack))
    for start in range(0, epochs, epochs_per_block):
        stop = min(start + epochs_per_block, epochs)
        losses[start:stop] = workspace.compute_loss(*run_block(stop - start), targets, shares)
        if not np.isfinite(losses[start:stop]).all():
            raise create_divergence_error(losses[:stop], net.error(x, t), rate, epochs)

    # An update overshoots first on its own batch, so a run whose last epoch and last batch have
    # small losses needs no further pass over all samples.
    is_finite = np.isfinite(parameters.vector).all()  # a saturated unit can hide an infinite weight
    if not (is_finite and (losses[-2] + compute_last_batch_loss() <= MAX_LOSS_RATIO).all()):
        losses[-1] = (
            workspace.compute_loss(*run_epoch(None), targets, shares) if is_finite else math.inf
        )
        update_count = epochs * math.ceil(sample_count / batch_length)
        if has_diverged(losses[-1], lambda: net.error(x, t), update_count):
            raise create_divergence_error(losses, net.error(x, t), rate, epochs)
    return Run(build_network(), make_read_only(losses[:-1].copy()))


def _create_epoch_runner(
    workspace: Workspace,
    targets: Array,
    sample_weights: Array | None,
    batch_length: int,
    generator: np.random.Generator | None,
) -> tuple[Callable[[Update | None], tuple[Array, Array]], Callable[[], Array]]:
    """Return a function that runs one epoch, and one that computes the loss of its last batch.

    The first calls its argument `update` after each batch, or runs only the forward passes if that
    is None. It returns the output layer's net inputs and outputs, each (..., outputs, samples).
    """
    sample_count = workspace.sample_count
    full_pass = workspace.create_propagation(batch_length)
    remainder_pass = workspace.create_propagation(sample_count % batch_length)
    # NumPy is fastest on a contiguous batch.
    x = workspace.x if generator is None else workspace.x.copy("F")
    t = targets.copy("F" if batch_length == 1 else "C")
    nets = np.empty_like(
        full_pass.output_layer.net, shape=(*full_pass.output_layer.net.shape[:-1], sample_count)
    )
    ys = np.empty_like(nets)
    ordered_sample_weights = None if sample_weights is None else sample_weights.copy()

    starts = range(0, sample_count, batch_length)

    def iter_batches(
        starts: range = starts,
    ) -> Iterator[tuple[Propagation, Array, Array, Array | None, Array, Array]]:
        for start in starts:
            batch = np.s_[..., start : start + batch_length]
            propagation = full_pass if start + batch_length <= sample_count else remainder_pass
            batch_sample_weights = (
                None if ordered_sample_weights is None else ordered_sample_weights[batch]
            )
            # A shuffle rewrites `t` in place, so it needs a view.
            batch_t = np.ascontiguousarray(t[batch]) if generator is None else t[batch]
            yield propagation, x[batch], batch_t, batch_sample_weights, nets[batch], ys[batch]

    batches = list(iter_batches()) if sample_count <= MAX_CACHED_BATCHES * batch_length else None

    def run_in_order(update: Update | None) -> tuple[Array, Array]:
        for propagation, batch_x, batch_t, batch_sample_weights, batch_nets, batch_ys in (
            batches or iter_batches()
        ):
            propagation.run_forward(batch_x)
            if update:
                propagation.run_backward(batch_t, batch_sample_weights)
                update()
            batch_nets[...] = propagation.output_layer.net
            batch_ys[...] = propagation.output_layer.y
        return nets, ys

    def compute_last_batch_loss() -> Array:
        [(propagation, batch_x, batch_t, batch_sample_weights, _, _)] = iter_batches(starts[-1:])
        propagation.run_forward(batch_x)
        layer = propagation.output_layer
        return workspace.compute_loss(layer.net, layer.y, batch_t, batch_sample_weights)

    if generator is None:
        return run_in_order, compute_last_batch_loss

    def run_shuffled(update: Update | None) -> tuple[Array, Array]:
        order = generator.permutation(sample_count)
        x.T[...], t[...] = workspace.x.T[order], targets[:, order]
        if ordered_sample_weights is not None and sample_weights is not None:
            ordered_sample_weights[...] = sample_weights[..., order]
        for values in run_in_order(update):
            values[..., order] = values.copy()
        return nets, ys

    return run_shuffled, compute_last_batch_loss

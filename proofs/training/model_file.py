"""A trained model and its versioned JSON file format."""

import json
import re
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

import nncore
from nncore.arrays import Array
from proofs.documents import atomic_write
from proofs.i18n.nncore_errors import convert_nncore_errors
from proofs.inputs.files import InputError, read_text
from proofs.kernel.errors import Phrase, ProofsError
from proofs.training.classification.labels import MAX_CLASSES, ClassLabels
from proofs.training.columns import Task
from proofs.training.features import MAX_MAGNITUDE, ColumnStatistics, build_features
from proofs.training.fitting import FittedNetwork
lazy from proofs.inputs.validation import Field  # training and saving do not need it

FORMAT = "nnproofs-model"
# A model is written in the lowest version that can represent it, so that older releases read it.
REGRESSION_VERSION, CLASSIFICATION_VERSION = 1, 2
MAX_BYTES = 10_000_000
MAX_WEIGHT = 1e30
_NAME = re.compile(r"[^\ud800-\udfff]+")  # UTF-8 cannot encode a lone surrogate

TargetEncoding = ColumnStatistics | ClassLabels


@dataclass(frozen=True, eq=False)
class TrainedModel[Target: TargetEncoding = Any]:
    """A fitted network, with the statistics of its `inputs` and the encoding of its `target`."""

    inputs: tuple[ColumnStatistics, ...]
    target: Target
    lags: int
    fit: FittedNetwork

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.target, ClassLabels) else "regression"

    def predict(self, values: Array) -> tuple[Array, Array]:
        """Return the predictions of the network and of the linear model.

        `values` holds the unstandardised inputs, with shape (rows, inputs). Each result has shape
        (rows − lags,) for regression, and holds probabilities (rows − lags, classes) for classes.
        """
        x = build_features(values, self.inputs, self.lags)
        return self.target.decode(self.fit.predict(x)), self.target.decode(
            self.fit.linear.predict(x)
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": REGRESSION_VERSION if self.task == "regression" else CLASSIFICATION_VERSION,
            "inputs": list(map(asdict, self.inputs)),
            "target": asdict(self.target),
            "lags": self.lags,
            "direct": self.fit.direct,
            "network": _serialize_network(self.fit.network),
            "linear": _serialize_network(self.fit.linear),
        }

    def save(self, path: str | PathLike[str], *, force: bool = False) -> list[Path]:
        """Write the model as JSON.

        Args:
            path: The output file, whose name must end in `.json`.
            force: Whether to overwrite an existing file.

        Returns:
            The paths written.

        Raises:
            OutputError: `path` has another extension or cannot be written.
        """
        check_model_path(Path(path), force=force)
        text = json.dumps(self.as_json(), ensure_ascii=False, indent=1)
        return atomic_write.write_files({Path(path): text + "\n"}, force=force)


def check_model_path(path: Path, *, force: bool) -> None:
    """Raise `OutputError` unless `path` ends in `.json` and may be written, given `force`."""
    if path.suffix.lower() != ".json":
        raise atomic_write.OutputError("model-extension", path=path)
    atomic_write.check_writable(path, force=force)


def load_model(path: str | PathLike[str]) -> TrainedModel:
    """Load the model that `TrainedModel.save` wrote to `path`.

    Raises:
        InputError: The file is unreadable, is not a model, has a newer format version or has an
            invalid field.
    """
    path = Path(path)
    try:
        model_json = json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise InputError("model-not-json", file=path, line=line) from error
    if not isinstance(model_json, dict) or model_json.get("format") != FORMAT:
        raise InputError("model-foreign", path=path)
    if type(version := model_json.get("version")) is int and version > CLASSIFICATION_VERSION:
        raise InputError("model-newer", path=path, version=version)
    try:
        return _parse_model(Field("", model_json))
    except ProofsError as error:
        raise InputError("model-damaged", path=path, cause=error) from error


def _serialize_network(network: nncore.Network) -> dict[str, Any]:
    return {
        "weights": [array.tolist() for array in network.weights],
        "biases": [np.asarray(array).tolist() for array in network.biases],
        "activations": list(network.activations),
    }


def _parse_model(root: Field) -> TrainedModel:
    """Validate the keys that `TrainedModel.as_json` writes. Any other key is ignored."""
    version, columns, lags = map(root.get_child, ("version", "inputs", "lags"))
    is_known_version = version.value in (REGRESSION_VERSION, CLASSIFICATION_VERSION)
    version.check_value(is_known_version, Phrase("model-version"))
    columns.check_value(isinstance(columns.value, list), Phrase("model-inputs"))
    inputs = tuple(map(_parse_column_statistics, columns.list_items(max_length=MAX_BYTES)))
    lags.check_value(type(lags.value) is int and lags.value >= 0, Phrase("model-lags"))
    feature_count = len(inputs) * (lags.value + 1)
    parse_target = (
        _parse_column_statistics if version.value == REGRESSION_VERSION else _parse_class_labels
    )
    target, direct = parse_target(root.get_child("target")), root.get_child("direct")
    fit = FittedNetwork(
        _parse_network(root.get_child("network"), feature_count, target),
        _parse_network(root.get_child("linear"), feature_count, target),
        direct.parse_literal([False])
        if isinstance(target, ClassLabels)
        else direct.parse_boolean(),
    )
    return TrainedModel(inputs, target, lags.value, fit)


def _parse_network(field: Field, feature_count: int, target: TargetEncoding) -> nncore.Network:
    weights, biases, activations = map(field.get_child, ("weights", "biases", "activations"))
    try:
        with convert_nncore_errors():
            network = nncore.Network(weights.value, list(biases.value), list(activations.value))
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise field.create_error(Phrase("model-network")) from error
    unit_count = 1
    if isinstance(target, ClassLabels):
        unit_count = target.unit_count
        is_probability = network.activations[-1] == target.activation
        activations.check_value(is_probability, Phrase("model-output-activation"))
    weights.check_value(
        network.weights[0].shape[1:] == (feature_count,) and len(network.weights[-1]) == unit_count,
        Phrase("model-shape"),
    )
    for source, arrays in (weights, network.weights), (biases, network.biases):
        source.check_value(
            all(array is not None and np.abs(array).max() <= MAX_WEIGHT for array in arrays),
            Phrase("model-parameters"),
        )
    return network


def _parse_column_statistics(field: Field) -> ColumnStatistics:
    name, mean, scale, low, high = map(field.get_child, ("name", "mean", "scale", "low", "high"))
    statistics = ColumnStatistics(
        _parse_name(name), *map(_parse_statistic, (mean, scale, low, high))
    )
    scale.check_value(statistics.scale > MAX_MAGNITUDE**-1.5, Phrase("model-scale"))
    low.check_value(statistics.low <= statistics.high, Phrase("model-low"))
    return statistics


def _parse_class_labels(field: Field) -> ClassLabels:
    name, classes = map(field.get_child, ("name", "classes"))
    labels = tuple(map(_parse_name, classes.list_items(max_length=MAX_CLASSES)))
    classes.check_value(2 <= len(labels) == len(set(labels)), Phrase("model-classes"))
    return ClassLabels(_parse_name(name), labels)


def _parse_name(field: Field) -> str:
    is_valid = isinstance(field.value, str) and _NAME.fullmatch(field.value) is not None
    field.check_value(is_valid, Phrase("model-column-name"))
    return str(field.value)


def _parse_statistic(field: Field) -> float:
    is_bounded = isinstance(field.value, (int, float)) and abs(field.value) <= MAX_MAGNITUDE
    field.check_value(is_bounded, Phrase("model-statistic"))
    return float(field.value)

"""Validation of class labels, and selection of the positive class."""

from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

lazy import numpy as np

from proofs.kernel.errors import Phrase
from proofs.separability.certificates import PositiveMask
from proofs.separability.points import Points, TableError, to_list
lazy from proofs.inputs.tables import number_parsing  # slow to import

_MAX_CLASSES, _MAX_LISTED_CLASSES = 100, 20


@dataclass(frozen=True)
class Labels:
    """The label of each row, and the distinct classes."""

    rows: Any  # a list, or an array of numbers
    classes: list[Hashable]  # sorted

    def select_positive_classes(self, requested: Hashable) -> list[Hashable]:
        """Return the class that matches `requested`; if it is None, the greater of two, or all."""
        if requested is None and len(self.classes) > _MAX_CLASSES:
            raise TableError("many-classes", count=len(self.classes))
        if requested is None:
            return self.classes[1:] if len(self.classes) == 2 else self.classes
        for normalize in (lambda label: label, str, _normalize_label):
            matches = [
                candidate
                for candidate in self.classes
                if normalize(candidate) == normalize(requested)
            ]
            if len(matches) == 1:
                return matches
        raise TableError("which-positive", label=requested, classes=_format_classes(self.classes))

    def compute_mask(self, positive: Hashable, points: Points) -> PositiveMask:
        """Return whether each row has the label `positive`, as a list or an array."""
        if not isinstance(self.rows, list):
            return self.rows == positive
        mask = [label == positive for label in self.rows]
        if points.is_small:
            return mask
        return np.array(mask)


def to_labels(labels: Any, row_count: int) -> Labels:
    """Convert `labels`. Raise `TableError` unless it has `row_count` rows and 2 or more classes."""
    labels = labels.to_numpy() if hasattr(labels, "to_numpy") else labels
    rows, classes = _convert_binary_array(labels) or _convert_hashable_labels(labels)
    if len(rows) != row_count:
        raise TableError("label-count", points=row_count, labels=len(rows))
    if len(classes) < 2:
        raise TableError("single-class", classes=list(classes))
    return Labels(rows, sorted(classes, key=_get_sort_key))


def _convert_binary_array(labels: Any) -> tuple[Any, set[Hashable]] | None:
    """Return the rows and classes of a numeric array with at most two values, or else None.

    This is the fast path, with no Python loop over the rows.
    """
    if hasattr(labels, "__array__") and not hasattr(labels, "mask"):
        rows = labels.__array__()
        if rows.ndim == 1 and len(rows) and rows.dtype.kind in "biuf":
            low, high = rows.min(), rows.max()
            if ((rows == low) | (rows == high)).all():
                return rows, {low.item(), high.item()}
    return None


def _convert_hashable_labels(labels: Any) -> tuple[list[Any], set[Hashable]]:
    is_column = getattr(labels, "ndim", 0) and labels.size == len(labels)
    rows = labels.reshape(-1).tolist() if is_column else to_list(labels, Phrase("labels"))
    if any(hasattr(kind, "item") for kind in set(map(type, rows))):
        rows = [value.item() if getattr(value, "size", 0) == 1 else value for value in rows]
    try:
        classes = set(rows)
    except TypeError:
        classes = {None}
    if not all(map(_is_label, classes)):
        row, label = next(
            numbered_label
            for numbered_label in enumerate(rows, 1)
            if not _is_label(numbered_label[1])
        )
        raise TableError("not-a-label", row=row, label=label)
    return rows, classes


def _is_label(label: object) -> bool:
    try:
        return label is not None and label in {label} and bool(label == label)
    except TypeError:  # a list, or the missing value of pandas
        return False


def _normalize_label(label: Hashable) -> Any:
    """Return `label` independent of its spelling: "1.0" equals "1", and "Yes" equals "yes"."""
    text = str(label).strip()
    if not number_parsing.is_number(text):
        return text.casefold()
    return number_parsing.parse_fraction(text, number_parsing.detect_decimal_mark([text]) or ".")


def _get_sort_key(label: Hashable) -> tuple[bool, Any, str]:
    value = label if isinstance(label, (Real, Decimal)) else _normalize_label(label)
    return isinstance(value, str), value, str(label)


def _format_classes(classes: list[Hashable]) -> str:
    return ", ".join(map(str, classes[:_MAX_LISTED_CLASSES])) + ", …" * (
        len(classes) > _MAX_LISTED_CLASSES
    )

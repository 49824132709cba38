"""Parsing of a saved certificate, or of user-supplied weights."""

import json
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from proofs.inputs.files import InputError, attach_error_path, read_text
from proofs.inputs.tables import number_parsing
from proofs.separability.certificates import Certificate
from proofs.separability.points import TableError, to_integer_ratio
from proofs.separability.results import JSON_VERSION, Separation, Separations

_MAX_BYTES = 100_000_000
_LONG_FRACTION = re.compile(r"(-?\d{1,100000})(?:/([1-9]\d{0,99999}))?", re.ASCII)


@dataclass(frozen=True)
class CertificateSet:
    """Unverified certificates, with the label and input columns that they refer to."""

    certificates: tuple[Certificate, ...]
    label: str | None = None  # the label column, if the source names it
    columns: tuple[str, ...] = ()


def load_certificates(source: Any) -> CertificateSet:
    """Load `source`: a result of `separable`, a dictionary, JSON text or the path of a JSON file.

    Raises:
        InputError: `source` cannot be read, or is not a well-formed certificate.
    """
    if isinstance(source, (Certificate, Separations)):
        certificates = source.classes if isinstance(source, Separations) else (source,)
        first = certificates[0]
        report_context = first.report_context if isinstance(first, Separation) else None
        problem = report_context.problem if report_context else None
        return (
            CertificateSet(certificates, problem.label or None, problem.columns)
            if problem
            else CertificateSet(certificates)
        )
    if isinstance(source, Mapping):
        return _parse_certificate_set(source)
    if str(source).lstrip().startswith("{"):
        return _parse_certificate_set(_parse_json(source))
    path = Path(str(source))
    with attach_error_path(path):
        return _parse_certificate_set(_parse_json(read_text(path, _MAX_BYTES)))


def _parse_json(text: str) -> Any:
    """Parse `text`, keeping each number as a string so that it stays exact."""
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (json.JSONDecodeError, RecursionError) as error:
        location = {"line": getattr(error, "lineno", None), "column": getattr(error, "colno", None)}
        raise InputError("certificate-syntax", **location) from error


def _parse_certificate_set(data: Any) -> CertificateSet:
    data = _require_mapping(data)
    if str(data.get("version", JSON_VERSION)) != str(JSON_VERSION):
        raise InputError("certificate-version", version=data["version"], expected=JSON_VERSION)
    entries = _get_list(data, "classes") if "classes" in data else [data]
    certificates = tuple(_parse_certificate(_require_mapping(entry)) for entry in entries or [[]])
    columns = tuple(map(str, _get_list(data, "columns"))) if "columns" in data else ()
    return CertificateSet(certificates, str(data["label"]) if "label" in data else None, columns)


def _require_mapping(data: Any) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise InputError("certificate-incomplete.type", value=reprlib.repr(data))
    return data


def _parse_certificate(entry: Mapping[str, Any]) -> Certificate:
    separable, positive = entry.get("separable", "weights" in entry), entry.get("positive")
    if not isinstance(separable, bool):
        raise InputError("certificate-incomplete.separable", value=reprlib.repr(separable))
    bias_keys = [key for key in ("bias", "threshold") if key in entry]
    if separable and "weights" in entry and bias_keys:
        biases = {
            _parse_number(entry[key], key) * (1 if key == "bias" else -1) for key in bias_keys
        }
        if len(biases) > 1:
            raise InputError("certificate-offsets")
        weights = tuple(_parse_number(value, "weights") for value in _get_list(entry, "weights"))
        return Certificate(True, positive, weights, biases.pop())
    if separable or not entry.keys() >= {"rows", "multipliers"}:
        raise InputError("certificate-incomplete", keys=reprlib.repr(list(entry)))
    rows = tuple(_parse_row_number(value) for value in _get_list(entry, "rows"))
    multipliers = tuple(
        _parse_number(value, "multipliers") for value in _get_list(entry, "multipliers")
    )
    return Certificate(False, positive, rows=rows, multipliers=multipliers)


def _get_list(entry: Mapping[str, Any], key: str) -> list[Any]:
    values = entry[key].tolist() if hasattr(entry[key], "tolist") else entry[key]
    if not isinstance(values, (list, tuple)):
        raise InputError("certificate-list", key=key, value=reprlib.repr(values))
    return list(values)


def _parse_row_number(value: Any) -> int:
    row = _parse_number(value, "rows")
    if row.denominator != 1 or abs(row) > 10**18:
        raise InputError("certificate-row", value=str(value)[:40])
    return int(row)


def _parse_number(value: Any, key: str) -> Fraction:
    try:
        if not isinstance(value, str):
            return Fraction(*to_integer_ratio(None if isinstance(value, bool) else value))
        # may exceed the digit limits of cells and `int`
        if match := _LONG_FRACTION.fullmatch(value):
            return Fraction(int(Decimal(match[1])), int(Decimal(match[2] or 1)))
        return number_parsing.parse_fraction(value, None)
    except (InputError, TableError) as error:
        raise InputError("certificate-number", value=repr(value)[:40], key=key) from error

"""Type and range validation of the values in a parsed TOML or JSON file.

The `field-*` error codes are internal: each file format replaces them with its public codes.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from numbers import Real
from typing import Any
from unicodedata import normalize

from proofs.kernel.errors import Phrase, ProofsError

Vector = tuple[Fraction, ...]
Matrix = tuple[Vector, ...]

MAX_LIST_LENGTH = 1000
MAX_DIGIT_COUNT = 30  # on either side of the decimal point
_DIGITS = f"[0-9]{{1,{MAX_DIGIT_COUNT}}}"
_NUMBER = re.compile(rf"[-+]?({_DIGITS}/(?!0+$){_DIGITS}|({_DIGITS})?\.?{_DIGITS})")


@dataclass(frozen=True)
class Field:
    """A raw `value` from an input file. Its methods raise a `ProofsError` that includes `name`."""

    name: str  # its path in error messages, with 1-based indices: "layer[2].weights"
    value: Any

    def create_error(self, expected: Phrase) -> ProofsError:
        """Return an error stating that the value of this field does not match `expected`."""
        value = self.format_value()
        return ProofsError("field-value", name=self.name, value=value, expected=expected)

    def check_value(self, is_valid: bool, expected: Phrase) -> None:
        """Raise the error of `create_error(expected)` unless `is_valid`."""
        if not is_valid:
            raise self.create_error(expected)

    def format_value(self) -> str:
        """Return the value as JSON for an error message, truncated to 40 characters."""
        try:
            text = json.dumps(self.value, ensure_ascii=False, default=_to_json_value, skipkeys=True)
        except RecursionError, ValueError:  # too deeply nested, or an integer with too many digits
            return "…"
        return text if len(text) <= 40 else text[:40] + "…"

    def parse_table(
        self, keys: Collection[str], synonyms: Mapping[str, str] | None = None
    ) -> dict[str, Field]:
        """Return the entries of a mapping as fields. A key that is not in `keys` is an error.

        `synonyms` maps a key to space-separated lowercase names, for which the error suggests it.
        """
        self.check_value(isinstance(self.value, Mapping), Phrase("key-value-table"))
        fields = {key: self.get_child(key) for key in self.value}
        for key, field in fields.items():
            if key not in keys:
                lowercase_key = str(key).lower()
                suggestions = [
                    candidate
                    for candidate in keys
                    if lowercase_key in (synonyms or {}).get(candidate, "").split()
                ]
                suggestions = suggestions or get_close_matches(lowercase_key, keys, 2)
                if suggestions:
                    raise ProofsError(
                        "field-key.suggestion", name=field.name, suggestions=", ".join(suggestions)
                    )
                raise ProofsError("field-key", name=field.name, choices=", ".join(keys))
        return fields

    def get_child(self, key: str) -> Field:
        """Return the required entry `key` of a mapping. Other keys are not checked."""
        self.check_value(isinstance(self.value, Mapping), Phrase("key-value-table"))
        name = f"{self.name}.{key}" if self.name else key
        if key not in self.value:
            raise ProofsError("field-missing", name=name)
        return Field(name, self.value[key])

    def list_items(self, max_length: int = MAX_LIST_LENGTH) -> list[Field]:
        """Return the 1 to `max_length` items of a list. A scalar counts as one item."""
        values = _to_list(self.value)
        if values is None:
            return [self]
        if not 1 <= len(values) <= max_length:
            raise ProofsError("field-list", name=self.name, count=len(values), maximum=max_length)
        return [Field(f"{self.name}[{number}]", value) for number, value in enumerate(values, 1)]

    def parse_text(self) -> str:
        """Return a string of 1 to 200 characters. Blank or unprintable runs become one space."""
        if not isinstance(self.value, str) or not 0 < len(self.value.strip()) <= 200:
            raise self.create_error(Phrase("short-text"))
        return " ".join("".join(char if char.isprintable() else " " for char in self.value).split())

    def parse_keyword(self) -> str:
        """Return the string in lowercase NFKC form, with hyphens for spaces and underscores."""
        return "-".join(normalize("NFKC", self.parse_text()).lower().replace("_", " ").split())

    def parse_choice(
        self, choices: Collection[str], aliases: Mapping[str, str] | None = None
    ) -> str:
        """Return one of `choices`. `aliases` maps alternative spellings to choices."""
        keyword = (aliases or {}).get(self.parse_keyword(), self.parse_keyword())
        if keyword not in choices:
            values = {"name": self.name, "value": self.value, "choices": ", ".join(choices)}
            raise ProofsError("field-choice", **values)
        return keyword

    def parse_literal[Choice](self, choices: Collection[Choice]) -> Choice:
        """Return the one of `choices` that has the same type and value, so true is not 1.

        A string is stripped and converted to lowercase first.
        """
        value = self.value.strip().lower() if isinstance(self.value, str) else self.value
        for choice in choices:
            if type(value) is type(choice) and value == choice:
                return choice
        choice_list = ", ".join(json.dumps(choice) for choice in choices)
        raise ProofsError(
            "field-choice.literal", name=self.name, value=self.format_value(), choices=choice_list
        )

    def parse_boolean(self) -> bool:
        """Return the value, which must be true or false."""
        self.check_value(isinstance(self.value, bool), Phrase("boolean"))
        return bool(self.value)

    def parse_integer(self, minimum: int = 1, maximum: int = 10**9) -> int:
        """Return an integer from `minimum` to `maximum` inclusive."""
        number = self._try_parse_number()
        if number is None or number.denominator != 1 or not minimum <= number <= maximum:
            values = {
                "name": self.name,
                "value": self.format_value(),
                "minimum": minimum,
                "maximum": maximum,
            }
            raise ProofsError("field-count", **values)
        return int(number)

    def parse_number(self) -> Fraction:
        """Return the exact value of a number, or of a string such as "1/3"."""
        if (number := self._try_parse_number()) is None:
            raise self.create_error(Phrase("number"))
        return number

    def _try_parse_number(self) -> Fraction | None:
        """Return the value exactly as written (0.1 is 1/10), or None if it is not a number."""
        value = self.value
        if isinstance(value, (Real, Decimal)) and not isinstance(value, (bool, Fraction)):
            value = Decimal(value if isinstance(value, int) else str(value))
            value = format(value, "f") if abs(value.adjusted()) <= MAX_DIGIT_COUNT else ""
        text = str(value).replace("−", "-").strip() if isinstance(value, (str, Fraction)) else ""
        return Fraction(text) if _NUMBER.fullmatch(text) else None

    def parse_vector(
        self, length: int | None = None, length_reason: Phrase | None = None
    ) -> Vector:
        """Return a flat list of numbers. `length` and `length_reason` are as in `check_length`."""
        items = self.list_items()
        if _to_list(items[0].value) is not None:
            raise self.create_error(Phrase("flat-list"))
        vector = tuple(item.parse_number() for item in items)
        self.check_length(len(vector), length, length_reason)
        return vector

    def parse_matrix(
        self, column_count: int | None = None, length_reason: Phrase | None = None
    ) -> Matrix:
        """Return equally long rows of numbers. A flat list counts as one row.

        `column_count` is the required row length, if any, and `length_reason` explains it.
        """
        rows = self.list_items()
        rows = [self] if _to_list(rows[0].value) is None else rows
        first_row = rows[0].parse_vector(column_count, length_reason)
        return first_row, *(
            row.parse_vector(len(first_row), Phrase("like-first-row")) for row in rows[1:]
        )

    def check_length(self, actual: int, expected: int | None, length_reason: Phrase | None) -> None:
        """Raise an error unless the length `actual` equals `expected` or `expected` is None.

        `length_reason` tells the user where the expected length comes from.
        """
        if expected not in (None, actual):
            values = {"name": self.name, "count": actual, "length": expected}
            raise ProofsError("field-length", length_reason=length_reason, **values)


def _to_list(value: Any) -> list[Any] | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, (list, tuple)) else None


def _to_json_value(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)

"""Matching the cue words of `cues.toml` and `proof_cues.toml` in prose."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any


@cache
def _load_tables() -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for name in ("cues.toml", "proof_cues.toml"):
        text = Path(__file__).with_name(name).read_text(encoding="utf-8")
        for table, entries in tomllib.loads(text).items():
            tables.setdefault(table, {}).update(entries)
    return tables


@cache
def _compile_table(table: str) -> re.Pattern[str]:
    """Compile `table` to one pattern. English cues match whole words; Chinese has no boundaries."""
    groups = (
        f"(?P<{name}>{'|'.join(p + '(?![a-z])' * p.isascii() for p in patterns)})"
        for name, patterns in _load_tables()[table].items()
    )
    return re.compile(f"(?:(?<![a-z])|(?![a-z]))(?:{'|'.join(groups)})", re.IGNORECASE)


def get_table(table: str) -> dict[str, list[str]]:
    """Return the regular expressions of each entry of `table`."""
    return dict(_load_tables()[table])


@lru_cache(maxsize=1024)  # each formula of a sentence searches the same words
def find_cues(table: str, text: str) -> tuple[tuple[str, re.Match[str]], ...]:
    """Return the name and the match of each cue of `table` in `text`, in order."""
    return tuple((match.lastgroup or "", match) for match in _compile_table(table).finditer(text))


def search_pattern(name: str, text: str) -> re.Match[str] | None:
    """Return the first match in `text` of the entry `name` of the `patterns` table, or None."""
    return re.search(_load_tables()["patterns"][name], text, re.IGNORECASE)

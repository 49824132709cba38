"""The signs of inequalities, and how each relates to the others."""

INEQUALITIES = frozenset("≠<≤>≥")
MIRRORED_SIGNS = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}  # with the two sides exchanged
NON_STRICT_SIGNS = {"<": "≤", ">": "≥"}

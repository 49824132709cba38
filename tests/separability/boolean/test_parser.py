"""`parse_boolean_function` accepts common notations and rejects ambiguous formulas."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proofs.separability.boolean.enumeration import list_input_rows
from proofs.separability.boolean.parser import LogicError, parse_boolean_function

GATES = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "xor": lambda a, b: a != b,
    "nand": lambda a, b: not (a and b),
    "nor": lambda a, b: not (a or b),
    "xnor": lambda a, b: a == b,
    "iff": lambda a, b: a == b,
    "implies": lambda a, b: a <= b,
}


def parse_truth_table(text):
    return "".join(map(str, parse_boolean_function(text).outputs))


@pytest.mark.parametrize(
    ("table", "spellings"),
    [
        ("0110", ["a xor b", "A XOR B", "a^b", "p ⊕ q", "a != b", "a异或b", "xor"]),
        ("0110", ["0110", "[0, 1, 1, 0]", "parity(a, b)"]),
        ("0110", ["a'b + ab'", "x1′x2+x1x2′", "y = x₁ ⊕ x₂", "（a 或 b）且 非（a 且 b）"]),
        ("0110", [r"(a \lor b) \land \lnot(a \land b)", "(a||b) && !(a&&b)", "(a+b)(ab)'"]),
        ("0001", ["a·b", "ab", "rain and wind", "下雨 与 刮风", "and(a, b)"]),
        ("0001", ["is_hot & x_1 & true"]),
        ("1110", ["a nand b", "a 与非 b", "a↑b", "not (a and b)"]),
        ("0010", ["a 与 非b", "a且非b", "a and not b", "x2 and ~x10", "f(b, a) = b and not a"]),
        ("1101", ["a -> b", "a => b", "a implies b", "not a or b"]),
        ("1001", ["a <-> b", "a == b", "a 同或 b"]),
        ("00010111", ["majority(a, b, c)", "maj 3", "多数(3)", "AB + BC + AC"]),
        ("00010111", ["AB + BC + CA", "xy+yz+zx", "x1 x2 + x2 x3 + x3 x1", "f(i,j,k) = ij+jk+ki"]),
        ("0110", ["ĀB + AB̄", "x̄₁x₂ + x₁x̄₂", r"\bar{a}b + a\bar{b}", r"(a+b) \cdot \overline{ab}"]),
        ("0110", ["(a+b) (a'+b')", r"(a \/ b) /\ ~(a.b)", "ba' + b'a", "(a or b) != (a and b)"]),
        ("0001", ["f(ab, c) = ab and c", "a and hat", "bed and fed", "café & thé"]),
        ("0110", ["A B' + A' B"]),
        ("01101001", ["parity(3)", "a xor b xor c"]),
        ("0111", ["rain + snow", "f(AX, BY) = AX + BY", "AX or BY"]),
        ("00011111", ["a or b and c"]),
        ("0000000100010111", ["majority(4)"]),
    ],
    ids=["xor", "xor-table", "xor-unicode", "xor-latex-and-c", "and", "identifiers", "nand",
         "and-not", "implies", "iff", "majority", "implicit-products", "overbars",
         "alternative-operators", "multi-letter-names", "spaced-product", "parity", "word-sum",
         "precedence", "even-majority"],
)  # fmt: skip
def test_parser_accepts_equivalent_spellings(table, spellings):
    assert {text: parse_truth_table(text) for text in spellings} == dict.fromkeys(spellings, table)


def extend_formulas(formulas):
    def apply_gate(gate, first, second):
        outputs = list(map(GATES[gate], first[1], second[1], strict=True))
        return f"({first[0]}) {gate} ({second[0]})", outputs

    negated = formulas.map(lambda formula: (f"not ({formula[0]})", [not bit for bit in formula[1]]))
    return negated | st.builds(apply_gate, st.sampled_from(sorted(GATES)), formulas, formulas)


INPUTS = st.sampled_from(list(zip("abc", zip(*list_input_rows(3), strict=True), strict=True)))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.recursive(INPUTS, extend_formulas, max_leaves=8))
def test_random_formula_round_trips_with_truth_table(formula):
    function = parse_boolean_function(f"f(a, b, c) = {formula[0]}")
    assert function.outputs == list(formula[1])
    assert parse_boolean_function(f"f(a, b, c) = {function.canonical_text}") == function


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "logic-ends"),
        ("a and", "logic-ends"),
        ("(a or b", "logic-ends"),
        ("majority", "logic-ends"),
        ("a xorr b", "logic-unexpected"),
        ("majoity(a)", "logic-unexpected"),
        ("a = b", "logic-unexpected"),
        ("a + 2", "logic-unexpected"),
        ("a and b = 1", "logic-unexpected"),
        ("__import__('os')", "logic-unexpected"),
        ("a nand b nand c", "logic-brackets"),
        ("a -> b -> c", "logic-brackets"),
        ("a != b and c", "logic-brackets"),
        ("a or b == c", "logic-brackets"),
        ("a v b", "logic-unexpected"),
        ("SA + S'B", "logic-product"),
        ("AX + BY", "logic-product"),
        ("AB + ACin + BCin", "logic-product"),
        ("A V B", "logic-unexpected"),
        ("Ax ⊕ By", "logic-product"),
        ("abx + cdy", "logic-product"),
        ("a或非b", "logic-two-words"),
        ("011", "logic-bits"),
        ("true", "logic-inputs"),
        ("parity(13)", "logic-inputs"),
        ("0" * 8192, "logic-inputs"),
        ("(" * 500 + "a" + ")" * 500, "logic-too-deep"),
        ("!" * 500 + "a", "logic-too-deep"),
        ("a+" * 20_000 + "a", "logic-too-long"),
    ],
    ids=lambda value: value[:20],
)
def test_parser_rejects_invalid_formula(text, code):
    with pytest.raises(LogicError) as raised:
        parse_boolean_function(text)
    assert raised.value.code == code

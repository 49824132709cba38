"""Tests of `parse`: round trips through the printers, alternative spellings and errors."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proofs import THEOREMS
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.printing.printer import to_latex, to_unicode
from proofs.formulas.reading import ReadError, parse
from proofs.kernel import rules
from proofs.kernel.terms import (
    ONE,
    ForAll,
    Range,
    Reals,
    Relation,
    Statement,
    Symbol,
    VectorCall,
    add_quantifiers,
    rename_bound_symbol,
    strip_quantifiers,
)
from tests.support.catalogue import get_proof
from tests.support.network_terms import NETWORK, create_entry, i, l, m, n, ranges, terms, u


def normalize_list_indices(node, depth=0):
    """Rename the bound index of each `VectorCall` in `node`, which `y_1, …, y_m` does not show."""
    if isinstance(node, VectorCall):
        node = rename_bound_symbol(node, Symbol(f"#{depth}"))
    return node.map(lambda child: normalize_list_indices(child, depth + 1))


parametrize_printers = pytest.mark.parametrize("render", [to_unicode, to_latex])


@pytest.mark.slow
@parametrize_printers
@settings(max_examples=500)
@given(terms)
def test_parse_round_trips_printed_term(render, term):
    parsed = parse(render(term, NETWORK), NETWORK)
    assert normalize_list_indices(parsed) is normalize_list_indices(term)


relations = st.builds(Relation, terms, st.sampled_from("=≠<≤>≥"), terms)


@st.composite
def draw_statement(draw):
    guards = draw(st.lists(relations | st.builds(ForAll, ranges, relations), max_size=2))
    guards = [guard for guard in guards if isinstance(guard, Relation) or guard.over.index is not l]
    statement = add_quantifiers(tuple(guards), draw(relations))
    for symbol in sorted(statement.free_symbols, key=str):
        statement = ForAll(Range(symbol, ONE, draw(st.sampled_from([n, m]))), statement)
    return statement


def fold_range_bounds(node):
    """Fold constants in the ranges of `node`: an omitted `1..n_{3-1}` is parsed as `1..n_2`."""
    return node.map(fold_constants if isinstance(node, Range) else fold_range_bounds)


def normalize_statement(statement):
    binders, relation = strip_quantifiers(fold_range_bounds(statement))
    guards = [normalize_list_indices(binder) for binder in binders if isinstance(binder, Statement)]
    return (
        {binder for binder in binders if isinstance(binder, Range)},
        guards,
        normalize_list_indices(relation),
    )


@pytest.mark.slow
@parametrize_printers
@settings(max_examples=100)
@given(draw_statement())
def test_parse_round_trips_printed_statement_up_to_binder_order(render, statement):
    assert normalize_statement(parse(render(statement, NETWORK), NETWORK)) == normalize_statement(
        statement
    )


@pytest.mark.slow
@parametrize_printers
@pytest.mark.parametrize("name", THEOREMS)
def test_parse_round_trips_catalogue_steps(render, name):
    for line in get_proof(name).steps:
        statement, context = line.step.theorem.statement, line.step.theorem.context
        assert normalize_statement(
            parse(render(statement, context), context)
        ) == normalize_statement(statement)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum_i w_ji*x_i - eta", "Σ_i w_ji x_i − η"),
        ("∑ᵢ wⱼᵢxᵢ²", "Σ_i w_ji x_i²"),
        ("sum_i w[j,i] x[i]", "Σ_i w_ji x_i"),
        ("sum_{i=0}^n x_i", "Σ_{i=0..n} x_i"),
        ("sum_{i != k} x_i", "Σ_{i≠k} x_i"),
        ("sum_ji w_ji", "Σ_j Σ_i w_ji"),
        ("a / sum_i x_i * b", "a/(Σ_i x_i) · b"),
        ("1/2 (a - b)**2", "½ (a − b)²"),
        ("a(1-a)", "a (1 − a)"),
        ("2ab", "2 a b"),
        ("a[1 - a]", "a (1 − a)"),
        ("dE/dnet_j dnet_j/dw_ji", "∂E/∂net_j · ∂net_j/∂w_ji"),
        ("d/da (a b)", "∂(a b)/∂a"),
        ("d/a", "d/a"),
        ("sigmoid'(a) tanh^2(b)", "σ′(a) tanh(b)²"),
        ("g_l'(a)", "g′_l(a)"),
        ("ln 2a", "ln(2 a)"),
        ("a^b", "(a)^(b)"),
        ("a^2.5", "(√(a))⁵"),
        ("ℓ_p(y_p2, …, y_pm)", "ℓ_p(y_pk for k = 2..m)"),
        ("ℓ_p(k for k = 1..m)", "ℓ_p(k for k = 1..m)"),
        ("ℓ_p(k y_pk for k = 1..m)", "ℓ_p(k y_pk for k = 1..m)"),
        ("a ln b + e^-a", "a ln(b) + e^(−a)"),
        ("Delta_theta^(2)_j", "Δθ^(2)_j"),
        ("delta_ij", "[i = j]"),
        ("net^{(2(L-1))}_{pj}", "net^(2 (L−1))_pj"),
        ("x^2_i", "x_i²"),
        ("（a＋b）×c", "(a + b) c"),
        ("y\u0302", "ŷ"),
        ("softmax(x)_i", "e^(x_i)/(Σ_r e^(x_r))"),
        (r"$$\sum\limits_{i=0}^nx_ix_i$$", "Σ_{i=0..n} x_i x_i"),
        (r"\sum^n_{i=0} w_{j i} x _i", "Σ_{i=0..n} w_ji x_i"),
        (r"\frac12 \left[ a \times b \right]^2", "½ (a b)²"),
        (r"\dfrac{a}{b} c", "a/b · c"),
        (r"\frac{\mathrm{d}E}{\mathrm{d}a}", "∂E/∂a"),
        (r"\frac{d}{d + 1}", "d/(d + 1)"),
        (r"\frac{\partial}{\partial a} \bigl( a b \bigr)", "∂(a b)/∂a"),
        (r"x_i\eta \hat y \cdot {\rm net}_j", "x_i η ŷ net_j"),
        (r"\operatorname{sigmoid}(a) f^\prime(b) E_\text{total}", "σ(a) f′(b) E_total"),
        (r"\Delta\theta_j^{(2)} \sqrt a % a remark", "Δθ^(2)_j √(a)"),
        (r"x_i &\le x_j, \quad i \neq j \tag{3} \\", "x_i ≤ x_j for i ≠ j"),
        (r"x_i > 0 \quad \text{for } i = 2, \ldots, n", "x_i > 0 for i = 2..n"),
    ],
)
def test_parse_accepts_alternative_spellings(text, expected):
    assert parse(text, NETWORK) is parse(expected, NETWORK)
    assert to_unicode(parse(text, NETWORK), NETWORK) == expected


def test_parse_quantifies_symbols_unbound_in_context():
    inputs, relation = Range(i, ONE, n), Relation(create_entry("x", i), "<", u)
    assert parse("x_i < u", NETWORK) is add_quantifiers((inputs, Reals(u)), relation)
    assert parse("x_i < u", rules.fix_symbol(NETWORK, inputs)) is ForAll(Reals(u), relation)


def test_parse_orders_binders_by_dependency():
    statement = parse("δ^(l)_pj = 0 for l = 1..L − 1", NETWORK)
    rules.assume_hypothesis(NETWORK, statement)


@pytest.mark.parametrize(
    ("text", "code", "column"),
    [
        ("a +", "unexpected-end", 4),
        ("(a + b]", "unexpected-text", 7),
        ("a + b)", "unexpected-text", 6),
        ("1,5 a", "not-one-formula", 1),
        ("1.2.3", "ambiguous", 4),
        ("xᵢ + sum_i x_i!", "unexpected-text", 15),
        ("__import__('os')", "unexpected-text", 1),
        ("a/b c", "ambiguous", 5),
        ("1 000", "ambiguous", 3),
        ("2e-1", "ambiguous", 2),
        ("2½", "ambiguous", 2),
        ("ln a b", "ambiguous", 1),
        ("e^2a", "ambiguous", 4),
        ("f^-1(a)", "ambiguous", 1),
        ("a^1000", "bad-power", 3),
        ("a + q_i", "unknown-name", 5),
        ("a + typo", "unknown-name", 5),
        ("relu(a)", "unknown-function", 1),
        ("arcsin(a)", "unknown-function", 1),
        ("a + w_j", "index-count", 5),
        ("∂E/∂a²", "bad-derivative", 1),
        ("x_1 + … + net_m", "bad-list", 7),
        ("sum_i a", "no-range", 1),
        ("sum_{n=1..m} x_n", "name-in-use", 6),
        (r"\frac{a}{b} + \frac{a}{typo}", "unknown-name", 24),
        (r"\eta \cdot \input{x}", "unknown-command", 12),
        (r"a + \hat{1}", "unexpected-text", 10),
        (r"a \begin{cases}", "unexpected-end", 9),
        (r"\frac{a}{b", "unexpected-end", 11),
        (r"\frac{\partial E}{\partial a + b}", "bad-derivative", 1),
        ("aᵀ b", "unsupported-matrix", 1),
        (r"a &= b & c &= d", "not-one-formula", 1),
        ("$" + "{" * 1000, "too-deep", 1),
        ("softmax(a)", "softmax-index", 1),
        ("max_k a", "unsupported-maximum", 1),
        ("a = b = c", "not-one-formula", 1),
        ("", "not-one-formula", 1),
        ("(" * 40 + "a" + ")" * 40, "too-deep", 32),
        ("a" + "/a" * 100, "too-deep", 1),
        ("a + " * 2000 + "a", "too-long", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_parse_reports_error_code_and_column(text, code, column):
    with pytest.raises(ReadError) as raised:
        parse(text, NETWORK)
    assert (raised.value.code, raised.value.values["column"]) == (code, column)
    assert str(raised.value).startswith(f"line 1, column {column}: ")

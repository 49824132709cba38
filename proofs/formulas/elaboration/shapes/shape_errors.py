"""The `shapes` error, which names an expression and the rank of each of its operands."""

from collections.abc import Iterable
from functools import lru_cache

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    Apply,
    ArrayOperation,
    Gradient,
    Select,
    Tabulate,
)
from proofs.formulas.printing.printer import to_unicode
from proofs.formulas.syntax.source import ReadError, Span
from proofs.kernel.terms import (
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Partial,
    Pow,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
)

_MAX_TEXT_LENGTH = 80  # characters per term in a message


def create_shape_error(
    span: Span, expression: str, operands: Iterable[tuple[Term, int]]
) -> ReadError:
    """Return the `shapes` error for `expression`. `operands` pairs each term with its rank."""
    ranks = ", ".join(f"{rank} ({format_term(term)})" for term, rank in dict(operands).items())
    return span.create_error("shapes", expression=expression, ranks=ranks)


@lru_cache(maxsize=2**12)  # rank fitting raises and discards the same errors in each trial
def format_term(term: Term) -> str:
    """Return the resolved tree `term` as text for a diagnostic, truncated if it is long.

    The printer cannot be used, because it accepts only kernel terms with known ranges.
    """
    text = _format_node(term)
    return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…"


def _format_node(term: Term) -> str:
    """Return `term` as untruncated text, or "…" if its node type is unsupported."""
    match term:
        case Num():
            return to_unicode(term)
        case Symbol(name):
            return name
        case Var(name, indices):
            return _format_name(name, indices)
        case Select(array, indices):
            return _format_operand(array) + _format_subscript(indices)
        case Add(terms):
            return " + ".join(map(_format_node, terms)).replace("+ −", "− ")
        case Neg(operand):
            return "−" + (_format_operand if isinstance(operand, Add) else _format_node)(operand)
        case Mul(factors):
            return " ".join(map(_format_operand, factors))
        case Div(numerator, denominator):
            return f"{_format_operand(numerator)}/{_format_operand(denominator)}"
        case Pow(base, exponent):
            return f"{_format_operand(base)}^{exponent}"
        case Delta(first, second):
            return f"[{_format_node(first)} = {_format_node(second)}]"
        case Gradient(body, variable) | Partial(body, variable):
            return f"∂{_format_operand(body)}/∂{_format_operand(variable)}"
        case Sum(over, body):
            index = () if over.index is IMPLICIT_INDEX else (over.index,)
            return f"Σ{_format_subscript(index)} {_format_operand(body)}"
        case Tabulate(body=body):
            return f"(…, {_format_node(body)}, …)"
        case ArrayOperation("transpose", (operand,)):
            return _format_operand(operand) + "ᵀ"
        case ArrayOperation("elementwise", operands):
            return " ⊙ ".join(map(_format_operand, operands))
        case ArrayOperation(name, operands):
            return f"{name}({_format_list(operands)})"
        case Apply(name, indices, arguments, order):
            return f"{_format_name(name, indices)}{'′' * order}({_format_list(arguments)})"
        case Call(name, indices, argument, order):
            return _format_node(Apply(name, indices, (argument,), order))
        case VectorCall(name, indices, _, body):
            return f"{_format_name(name, indices)}(…, {_format_node(body)}, …)"
    return "…"


def _format_operand(term: Term) -> str:
    """Return `term` as text, in parentheses if it has an infix or prefix operator."""
    is_elementwise = isinstance(term, ArrayOperation) and term.name == "elementwise"
    has_operator = is_elementwise or isinstance(term, (Add, Neg, Mul, Div, Sum, Gradient))
    return f"({_format_node(term)})" if has_operator else _format_node(term)


def _format_name(name: str, indices: tuple[Term, ...]) -> str:
    parts = split_name(name)
    if parts.has_superscript_index and indices:
        parts, indices = parts._replace(label=_format_node(indices[0])), indices[1:]
    return str(parts._replace(has_superscript_index=False)) + _format_subscript(indices)


def _format_subscript(indices: tuple[Term, ...]) -> str:
    if not indices:
        return ""
    has_only_symbols = all(isinstance(index, Symbol) for index in indices)
    return "_" + (
        "".join(map(_format_node, indices)) if has_only_symbols else f"{{{_format_list(indices)}}}"
    )


def _format_list(terms: Iterable[Term]) -> str:
    return ", ".join(map(_format_node, terms))

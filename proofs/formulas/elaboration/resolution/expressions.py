"""Converting one side of a formula from a surface tree to a resolved tree."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

from proofs.formulas.algebra.activations import build_call
from proofs.formulas.algebra.factors import create_product, create_sum
from proofs.formulas.algebra.identifiers import LETTER
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, replace_terms, rewrite_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.literals.tabulation import build_array
from proofs.formulas.elaboration.resolution import builtins
from proofs.formulas.elaboration.resolution.ellipses import create_last_term, generalize_terms
from proofs.formulas.elaboration.resolution.products import ProductResolver
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    ArrayOperation,
    Gradient,
    Qualifier,
    SampleLabel,
    Select,
    Tabulate,
    create_open_range,
)
from proofs.formulas.elaboration.symbols.identifiers import IdentifierResolver
from proofs.formulas.elaboration.symbols.occurrences import strip_transpose
from proofs.formulas.elaboration.symbols.symbol_table import SymbolTable
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.derivatives import MAX_ORDER
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import ReadError
from proofs.formulas.syntax.tree import Expression
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Div,
    Mul,
    Neg,
    Num,
    Range,
    Reals,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    add_quantifiers,
)


class ExpressionResolver:
    """Resolves expressions against `table`. `left` is the first side of the chain, if resolved."""

    def __init__(self, table: SymbolTable, choices: Choices, left: Term | None = None) -> None:
        self.table, self.choices, self.left = table, choices, left
        self.identifiers = IdentifierResolver(table, self.resolve_index)
        self.bound_indices: list[Symbol] = []  # bound by the enclosing sums
        self.bold_entries: list[Var] = []
        self.is_in_index = False  # whether the node being resolved is in index arithmetic

    @property
    def used_letters(self) -> frozenset[Symbol]:
        left = self.left.free_symbols if self.left else frozenset()
        names = (*self.table.stems, *self.table.running_letters)
        return frozenset(
            [*self.bound_indices, *left, *(Symbol(name) for name in names if len(name) == 1)]
        )

    def resolve(self, node: Expression) -> Term:
        if isinstance(node, tree.Addition):
            return self.resolve_addition(node)
        return ProductResolver(self, node).resolve()

    def resolve_index(self, node: Expression) -> Term:
        """Resolve `node` as an index. Each letter is a `Symbol` until classified as a size."""
        is_size = tree.get_base_text(node) in ("n", "m", "N")  # as in `y_1, …, y_{n_L}`
        if isinstance(node, tree.Scripted) and self.table.context_names is None and not is_size:
            label = self.resolve(node)
            if self.table.has_sample_labels and isinstance(label, Var) and label.indices:
                return SampleLabel(label)
            if not label.free_symbols.isdisjoint(self.bound_indices):
                raise node.span.create_error("unsupported-label-index")
            return builtins.convert_to_index(label)
        was_in_index, self.is_in_index = self.is_in_index, isinstance(node, tree.Addition)
        index = self.resolve(node)
        self.is_in_index = was_in_index
        return rewrite_terms(index, _convert_letter)

    def resolve_atom(self, node: Expression) -> Term:
        """Resolve a factor that is not a name, a sum or a derivative operator."""
        match node:
            case tree.Number(text=text):
                integer_part, _, decimals = text.partition(".")
                return Num(int(integer_part + decimals), len(decimals))
            case tree.Fraction(numerator=numerator, denominator=denominator):
                return Div(self.resolve(numerator), self.resolve(denominator))
            case tree.Root(radicand=radicand):
                return build_call("sqrt", self.resolve(radicand))
            case tree.Derivative(body=tree.Expression() as body):
                return self.create_gradient(node, self.resolve(body))
            case tree.Group():
                return self.resolve_group(node)
            case tree.Cases(rows=rows):
                return self.resolve_cases(node, rows)
            case tree.Addition():
                return self.resolve_addition(node)
            case tree.Interval() | tree.Matrix():
                return self.resolve_vector(node)
            case tree.Sign(text="…") if self.table.context_names is None:
                return ArrayOperation("elided", ())
            case tree.Invalid(error=error):
                raise error
        raise self.create_unsupported_error(node)

    def create_unsupported_error(self, node: Expression) -> ReadError:
        text = "cases" if isinstance(node, tree.Cases) else flatten_expression(node)[:40]
        return node.span.create_error("unsupported-notation", text=text)

    def create_gradient(self, node: tree.Derivative, body: Term) -> Term:
        if len(node.variables) > MAX_ORDER:
            raise node.span.create_error("unsupported-higher-derivative", limit=MAX_ORDER)
        variables = list(map(self.resolve, node.variables))
        match variables:
            case [Var() as column, ArrayOperation("transpose", (row,))] | [
                ArrayOperation("transpose", (row,)),
                Var() as column,
            ]:  # ∂²f/∂x∂yᵀ has a row for each entry of x
                return Gradient(Gradient(body, column), row)
        return reduce(Gradient, reversed(variables), body)

    def apply_scripts(self, term: Term, scripts: Sequence[tree.Script]) -> Term:
        """Apply the exponents, transposes, primes and subscripts in `scripts` to `term`."""
        powers = [c for kind, c in scripts if kind == "^" and not strip_transpose(c)[1]]
        if len(powers) > 1:
            raise powers[1].span.create_error("ambiguous.scope")
        if isinstance(term, ArrayOperation) and term.name == "norm":  # ‖x‖^2_2 is ‖x‖_2^2
            scripts = sorted(scripts, key=lambda script: script[0] != "_")
        for kind, content in scripts:
            text = flatten_expression(content)
            if kind == "′":
                term = Gradient(term, UNKNOWN)
            elif kind == "_" and isinstance(term, ArrayOperation) and term.name == "norm":
                if text == "1":
                    absolute_values = build_call("abs", term.operands[0])
                    term = Sum(create_open_range(IMPLICIT_INDEX), absolute_values, None)
                elif text not in ("2", "F"):
                    raise self.create_unsupported_error(content)
            elif text in (":,None", "None,:"):
                term = ArrayOperation("column" if text[0] == ":" else "row", (term,))
            elif kind == "_" and "×" in text:  # the sizes in (w_ij)_{n×m}
                for index in reversed(dict.fromkeys(find_nodes(term, Symbol))):
                    term = Tabulate(index, UNKNOWN, UNKNOWN, term)
            elif kind == "_":
                term = Select(term, tuple(self.identifiers.read_indices(content)))
            elif strip_transpose(content) == (None, True):
                term = ArrayOperation("transpose", (term,))
            elif text in ("-T", "-⊤") and find_nodes(term, ArrayOperation):
                transposed = ArrayOperation("transpose", (term,))
                term = builtins.desugar_power(content.span, transposed, Neg(ONE))
            else:
                term = builtins.desugar_power(content.span, term, self.resolve(content))
        return term

    def resolve_group(self, group: tree.Group) -> Term:
        first = group.items[0]
        if group.bracket == "⟨" and len(group.items) == 2:
            return ArrayOperation("inner", tuple(map(self.resolve, group.items)))
        if len(group.items) > 1 or isinstance(first, tree.Interval):
            return self.resolve_vector(group)
        if isinstance(first, tree.Chain):
            return builtins.desugar_indicator(self.resolve_comparison(first))
        term = self.resolve(first)
        if group.bracket == "|":
            is_count = isinstance(term, Var) and re.fullmatch("[BDSM]", term.name)
            return (
                term if is_count and self.table.context_names is None else build_call("abs", term)
            )
        return ArrayOperation("norm", (term,)) if group.bracket == "‖" else term

    def resolve_comparison(self, chain: Expression) -> Relation:
        """Resolve the condition of an indicator or a case. The sides of `=` and `≠` are indices."""
        if (
            not isinstance(chain, tree.Chain)
            or len(chain.sides) != 2
            or chain.signs[0] not in RELATION_SIGNS
        ):
            raise self.create_unsupported_error(chain)
        resolve = self.identifiers.read_index if chain.signs[0] in "=≠" else self.resolve
        return Relation(resolve(chain.sides[0]), chain.signs[0], resolve(chain.sides[1]))

    def resolve_cases(self, node: Expression, rows: Sequence[tree.Qualified]) -> Term:
        if not rows or any(len(row.conditions) > 1 for row in rows):
            raise self.create_unsupported_error(node)
        if interpolation := self._interpolate_labels(rows):
            return interpolation
        values = [
            (
                self.resolve(row.body),
                self.resolve_comparison(row.conditions[0]) if row.conditions else None,
            )
            for row in rows
        ]
        parts = find_nodes(self.left, Term) if self.left else []
        is_derivative = any(isinstance(p, Gradient) or getattr(p, "order", 0) for p in parts)
        return builtins.desugar_cases(node.span, values, is_derivative=is_derivative)

    def _interpolate_labels(self, rows: Sequence[tree.Qualified]) -> Term | None:
        """Return `y a + (1 − y) b` for the two cases y = 1 and y = 0, or None for other `rows`."""
        row_by_label = {}
        for row in rows:
            match row.conditions:
                case (tree.Chain(sides=(label, tree.Number(text=value))) as chain,) if (
                    chain.signs == ("=",) and tree.get_base_text(label) in ("y", "t", "d")
                ):
                    row_by_label[value] = label, row.body
        if len(rows) != 2 or row_by_label.keys() != {"0", "1"}:
            return None
        (label, positive), (other_label, negative) = row_by_label["1"], row_by_label["0"]
        if label != other_label:
            return None
        weight = self.resolve(label)
        return weight * self.resolve(positive) + (1 - weight) * self.resolve(negative)

    def resolve_vector(self, node: Expression) -> Term:
        """Resolve a list or matrix to a literal, or `(x_1, …, x_n)` to its general entry."""
        while isinstance(node, tree.Group) and len(node.items) == 1:
            node = node.items[0]
        if isinstance(node, tree.Group) and node.bracket not in ("(", "["):
            raise self._create_matrix_error(node)
        items = node.items if isinstance(node, tree.Group) else (node,)
        rows = node.rows if isinstance(node, tree.Matrix) else (items,)
        cells = list(map(self._resolve_entries, rows))
        if not any(map(any, cells)):
            raise self._create_matrix_error(node)
        is_matrix = isinstance(node, tree.Matrix)
        array = build_array(cells, frozenset(self.bound_indices), is_matrix=is_matrix)
        if self.table.context_names is not None and not isinstance(array, Tabulate):
            raise self._create_matrix_error(node)
        return array

    def _resolve_entries(self, row: Sequence[Expression]) -> list[Term | None]:
        """Resolve the entries of `row`. An ellipsis becomes None."""
        terms: list[Term | None] = []
        for entry in row:
            if isinstance(entry, tree.Interval):
                terms += [*map(self.resolve, entry.leading), None, self.resolve(entry.last)]
            else:
                terms.append(None if flatten_expression(entry) == "…" else self.resolve(entry))
        return terms

    def _create_matrix_error(self, node: Expression) -> ReadError:
        return node.span.create_error("unsupported-matrix.list")

    def resolve_addition(self, node: tree.Addition) -> Term:
        terms: list[Term] = []
        open_sum_positions: list[int] = []  # indices of terms that end in an unbracketed sum
        parts = _skip_middle_terms(_remove_elided_zeros(node))
        for sign, part in parts:
            if _is_ellipsis(part):
                terms = self._resolve_series(part, terms, next(parts, None))
                continue
            if any(tree.get_base_text(factor) == "Σ" for factor in tree.get_factors(part)):
                open_sum_positions.append(len(terms))
            terms.append(Neg(self.resolve(part)) if sign == "-" else self.resolve(part))
        for position in reversed(open_sum_positions if self.table.context_names is None else ()):
            terms[position:] = self._extend_sum(node, terms[position:], position)
        return create_sum(terms)

    def _resolve_series(
        self, ellipsis: Expression, leading: list[Term], last: tuple[str, Expression] | None
    ) -> list[Term]:
        last_term = last and (
            Neg(self.resolve(last[1])) if last[0] == "-" else self.resolve(last[1])
        )
        if not last and len(leading) > 1:  # an open series ends at term n
            last_term = create_last_term(*leading[-2:])
        generalization = last_term and generalize_terms(
            leading, last_term, frozenset(self.bound_indices)
        )
        if not generalization:
            raise ellipsis.span.create_error("bad-list")
        count, series = generalization
        sum_term = Sum(Range(series.index, series.low, series.high), series.body, None)
        return [*leading[:-count], sum_term]

    def _extend_sum(self, node: Expression, terms: list[Term], position: int) -> list[Term]:
        """Choose whether the sum that ends `terms[0]` extends over later terms with its index."""
        sum_term = _find_trailing_sum(terms[0]) if terms else None
        if sum_term is None or len(terms) == 1:
            return terms
        indices = {sum_term.over.index}
        while isinstance(sum_term.body, Sum):
            indices.add((sum_term := sum_term.body).over.index)
        dependent_positions = [
            n for n, term in enumerate(terms) if n and not indices.isdisjoint(term.free_symbols)
        ]
        if not dependent_positions and IMPLICIT_INDEX not in indices:
            return terms
        end = dependent_positions[-1] + 1 if dependent_positions else len(terms)
        is_bound = not indices.isdisjoint(
            [*self.bound_indices, *(self.left.free_symbols if self.left else ())]
        )
        interpretations = ("long-sum", "short-sum")[
            :: -1 if is_bound or not dependent_positions else 1
        ]
        subject = "Σ" + "".join(sorted(f"_{index.name}" for index in indices - {IMPLICIT_INDEX}))
        if (
            self.choices.pick(node.span, subject, *interpretations, key=(node.span, position))
            == "short-sum"
        ):
            return terms
        extended = Sum(sum_term.over, Add((sum_term.body, *terms[1:end])), sum_term.skip)
        first = replace_terms(terms[0], {sum_term: extended})
        return [first, *terms[end:]]

    def resolve_conditions(self, conditions: Sequence[Expression]) -> tuple[Qualifier, ...]:
        return tuple(qualifier for node in conditions for qualifier in self.resolve_condition(node))

    def resolve_condition(self, node: Expression) -> list[Qualifier]:
        """Resolve a range, a guard, or `u ∈ ℝ`."""
        text = flatten_expression(node)
        if reals_match := re.fullmatch(rf"({LETTER}+′*)(?:∈[ℝR])?", text):
            return [Reals(Symbol(reals_match[1]))]
        match node:
            case tree.Group(items=(only,)):
                return self.resolve_condition(only)
            case tree.Qualified(body=tree.Chain() as body, conditions=conditions):
                *_, relation = self.resolve_condition(body)
                if isinstance(relation, Relation):
                    return [add_quantifiers(self.resolve_conditions(conditions), relation)]
            case tree.Chain(sides=(letter, tree.Interval() | tree.Group(items=(tree.Interval(),)))):
                interval = next(p for p in node.sides[1].walk() if isinstance(p, tree.Interval))
                return [self.resolve_range(letter, interval)]
            case tree.Chain(sides=(subject, tree.Group(bracket="{", items=values))) if (
                node.signs == ("∈",)
            ):
                term = self.resolve(subject)
                differences = [term - self.resolve(value) for value in values]
                return [Relation(create_product(differences), "=", ZERO)]
            case tree.Chain(sides=sides) if all(sign in RELATION_SIGNS for sign in node.signs):
                terms = [self.resolve(side) for side in sides]
                if re.fullmatch(r"[0-9]≤[i-nt]≤.*", text) and self.table.context_names is None:
                    return [Range(Symbol(text[2]), terms[0], terms[2])]
                return list(map(Relation, terms, node.signs, terms[1:], strict=False))
        raise self.create_unsupported_error(node)

    def resolve_range(self, letter: Expression, interval: tree.Interval) -> Range:
        if not interval.leading or _has_stride(interval):
            raise self.create_unsupported_error(interval)
        first, last = self.resolve(interval.leading[0]), self.resolve(interval.last)
        is_descending = isinstance(last, Num) and last.digits <= 2 and not isinstance(first, Num)
        is_descending &= self.table.context_names is None
        low, high = (last, first) if is_descending else (first, last)
        return Range(Symbol(flatten_expression(letter)), low, high)


def _has_stride(interval: tree.Interval) -> bool:
    """Return whether the first two values of `interval` differ by more than 1, as in `1, 3, …`."""
    values = (flatten_expression(value) for value in interval.leading[:2])
    offsets = [int(re.search(r"(?:^|[-+])\d+$|$", value)[0] or 0) for value in values]  # type: ignore[index]
    return abs(offsets[0] - offsets[-1]) > 1


def _is_ellipsis(node: Expression) -> bool:
    return isinstance(node, tree.Sign) and node.text == "…"


def _remove_elided_zeros(node: tree.Addition) -> tree.Addition:
    """Return `node` without its ellipses, if each is beside a 0, as in `0 + … + x_j + … + 0`."""
    is_zero = [isinstance(term, tree.Number) and term.text == "0" for term in node.terms]
    positions = [n for n, term in enumerate(node.terms) if _is_ellipsis(term)]
    if not positions or not all(any(is_zero[max(n - 1, 0) : n + 2]) for n in positions):
        return node
    pairs = [pair for pair in zip(node.terms, node.signs, strict=True) if not _is_ellipsis(pair[0])]
    return tree.Addition(node.span, *zip(*pairs, strict=True))


def _skip_middle_terms(node: tree.Addition) -> Iterator[tuple[str, Expression]]:
    """Yield the signed terms of `node`, without the `x_j + …` of `x_1 + … + x_j + … + x_n`.

    Such a term is skipped only if it differs from the last term in one letter.
    """
    parts = list(zip(node.signs, node.terms, strict=True))
    for index in reversed(range(1, len(parts) - 3)):
        if _is_ellipsis(node.terms[index]) and _is_ellipsis(node.terms[index + 2]):
            middle, last = (
                node.signs[n] + flatten_expression(node.terms[n]) for n in (index + 1, index + 3)
            )
            if any(middle.replace(a, b) == last for a in "ijk" for b in set(last) if b.isalpha()):
                del parts[index + 1 : index + 3]
    return iter(parts)


def _convert_letter(term: Term) -> Term:
    is_letter = (
        isinstance(term, Var) and not term.indices and re.fullmatch(f"{LETTER}′*", term.name)
    )
    return Symbol(term.name) if isinstance(term, Var) and is_letter else term


def _find_trailing_sum(term: Term) -> Sum | None:
    match term:
        case Sum():
            return term
        case Neg(operand) | Gradient(operand):
            return _find_trailing_sum(operand)
        case Mul(factors):
            return _find_trailing_sum(factors[-1])
    return None

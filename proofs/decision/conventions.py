"""Keeping one Jacobian layout, one sign of δ and one meaning of each derivative in a document."""

from proofs.decision.numeric_test import get_numeric_tester
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.module import Claim, ClaimReading
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.kernel.context import Context
from proofs.kernel.terms import (
    Neg,
    Partial,
    Term,
    Var,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)

_LAYOUTS = frozenset({"jacobian", "transposed-jacobian"})
_DIRECT_RULES = frozenset({"direct-derivative", "immediate-derivative"})

type _DerivativeKey = tuple[str, str]  # the names of the body and of the variable


class ConventionTracker:
    """Narrows the conventions under which all the proved claims so far hold."""

    def __init__(self, context: Context) -> None:
        self.layouts = set(_LAYOUTS)
        self.signs = _collect_defined_signs(context)
        self.total_factors: set[_DerivativeKey] = set()  # of the chain rules, as proved
        self.direct_values: set[_DerivativeKey] = set()  # given with other names held constant
        self.recursive_values: set[_DerivativeKey] = set()  # given by a recurrence, so total
        # The factors of each chain rule that holds only if one of them is direct.
        self.direct_products: list[set[_DerivativeKey]] = []

    def find_conflict(self, claim: Claim, reading: ClaimReading) -> str | None:
        """Record the proved `reading` of `claim`. Return the message key of its conflict."""
        rules = {interpretation.rule for interpretation in reading.interpretations}
        if rules & _LAYOUTS and claim.kind == "relation":
            proved_layouts = set[str]() if rules >= _LAYOUTS else rules
            layouts = self.layouts & (proved_layouts | _collect_layouts(claim))
            if not layouts:
                return "mixed-layouts"
            self.layouts = layouts
        if "error-signal" in rules and (sign := _measure_sign(claim, reading)):
            if self.signs and sign not in self.signs:
                return "mixed-signs"
            self.signs.add(sign)
        return None

    def find_mixed_derivative(self, claim: Claim, reading: ClaimReading) -> str | None:
        """Record the proved `reading` of `claim`. Return the variable of a mixed derivative.

        That is a total derivative in a chain rule, whose value another line gives as a direct one,
        or the reverse.
        """
        relation = strip_quantifiers(reading.statement)[1]
        factors, values = set[_DerivativeKey](), set[_DerivativeKey]()
        is_direct = any(rule in _DIRECT_RULES for rule, *_ in reading.interpretations)
        match relation.left, claim.first_side:
            case Partial() as left, _:
                keys = _collect_keys(relation.right)
                factors = keys - {_get_key(left)}
                if not is_direct:
                    self.recursive_values |= keys - factors
                elif written_keys := _collect_keys(strip_quantifiers(claim.statement)[1].right):
                    self.direct_products += [written_keys] * (_get_key(left) not in written_keys)
            case _, Gradient(body, Var(name)) if claim.is_first_link:
                values = {(_get_name(body), name)} if is_direct else values
        conflicts = factors & self.direct_values | values & self.total_factors
        for keys in [keys for keys in self.direct_products if keys <= self.recursive_values]:
            conflicts |= keys
            self.direct_products.remove(keys)  # a later line is not to blame
        self.total_factors |= factors
        self.direct_values |= values
        return min((name for _, name in conflicts), default=None)


def _collect_keys(term: Term) -> set[_DerivativeKey]:
    return set(map(_get_key, find_nodes(term, Partial)))


def _get_key(derivative: Partial) -> _DerivativeKey:
    return _get_name(derivative.body), derivative.wrt.name


def _get_name(body: Term) -> str:
    return body.name if isinstance(body, Var) else body.key


def _collect_layouts(claim: Claim) -> set[str]:
    """Return the layouts under which `claim` may hold. A symmetric Jacobian allows both."""
    tester, layouts = get_numeric_tester(claim.context), set[str]()
    for reading in claim.list_readings():
        rules = _LAYOUTS.intersection(rule for rule, *_ in reading.interpretations)
        if len(rules) == 1 and not rules <= layouts and tester.test_statement(reading.statement):
            layouts |= rules
    return layouts


def _collect_defined_signs(context: Context) -> set[int]:
    """Return the sign of each δ that `context` defines as a derivative or its negation."""
    signs = set()
    for name, array in context.arrays.items():
        if array.clauses and get_stem(name).rstrip("0123456789") == "δ":
            match strip_quantifiers(array.clauses[-1])[1].right:
                case Partial():
                    signs.add(1)
                case Neg(Partial()):
                    signs.add(-1)
    return signs


def _measure_sign(claim: Claim, reading: ClaimReading) -> int:
    """Return the sign of the multiple of a derivative that `reading` proves δ to be, or 0."""
    binders, relation = strip_quantifiers(reading.statement)
    derivatives = find_nodes(relation.left, Partial)
    if len(derivatives) != 1:
        return 0
    quotient = add_quantifiers(binders, create_equation(relation.left, derivatives[0]))
    ratio = get_numeric_tester(claim.context).measure_ratio(quotient) or 0
    return (ratio > 0) - (ratio < 0)

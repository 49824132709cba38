"""Unfolding derivatives through a recurrence, by the chain rule, from the variable to the result.

Forward unfolding of `∂C/∂z^(l)` stops at the last layer, an unknown distance from l. The chain rule
instead expresses it by `∂C/∂z^(l+1)`, which a claim about a recurrence can cancel.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from proofs.formulas.algebra.offsets import split_offset
from proofs.formulas.algebra.traversal import contains_node
from proofs.kernel import polynomials as poly
from proofs.kernel import rules
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, ZERO, Call, Delta, Node, Partial, Range, Sum, Term, Var
from proofs.tactics.basic import (
    apply_rewrite_stages,
    extend_context,
    generalize_theorem,
    get_relation,
)
from proofs.tactics.step_limit import count_iteration
from proofs.tactics.unfolding import derive_derivative_lemmas, unfold_adjoints, unfold_theorem

MAX_CHAIN_RULES = 16

type VariableRank = tuple[bool, int, int]
type ScopedPartial = tuple[Partial, tuple[Range, ...]]  # with the ranges of the enclosing sums


def is_recursive(context: Context, name: str) -> bool:
    """Return whether the array `name` is defined by recursion."""
    return name in context.arrays[name].dependencies


def depends_on_recurrence(context: Context, node: Node) -> bool:
    """Return whether an array in `node` is recursive, or is defined from one that is."""
    arrays = (context.arrays[name] for name in node.array_names)
    return any(is_recursive(context, name) for array in arrays for name in array.dependencies)


def iter_backward_forms(context: Context, term: Term) -> Iterator[Theorem]:
    """Yield equations `term = …`: one after each chain rule, then each with its values unfolded.

    A hypothesis that gives a derivative, as in an induction step, is applied wherever it arises.
    """
    hypotheses = [h for h in rules.list_hypotheses(context) if _is_derivative_equation(h)]
    theorem = unfold_adjoints(context, apply_rewrite_stages(context, term, ()))
    if hypotheses:
        theorem = rules.rewrite_relation(
            context, theorem, [*_split_first_factors(context, theorem)]
        )
    # exp(ln u) = u applies only while u is in the form of its side condition.
    theorem = rules.rewrite_relation(context, theorem, rules.get_definition(context, "exp"))
    yield theorem
    partials = [part for part in get_relation(theorem).right.walk() if isinstance(part, Partial)]
    if partials and all(_has_constant_step(partial.body) for partial in partials):
        theorem = _unfold_forward(context, theorem, includes_states=True)  # to the initial step
        yield from unfold_theorem(context, theorem, Var | Call)
        return
    is_causal = any(_is_sum_over_earlier_steps(part) for part in term.walk())
    if is_causal:
        theorem = _unfold_forward(context, theorem, includes_states=False)
    # Derivatives in the last state that `term` names should cancel, so they are expanded last.
    ranks = [_rank_variable(context, p.wrt) for p in partials if _is_general_state(context, p.wrt)]
    for frontier in dict.fromkeys([max(ranks, default=None), None]):
        forms = []
        for _ in range(MAX_CHAIN_RULES):
            count_iteration()
            next_theorem = _apply_chain_rule(context, theorem, frontier, is_causal=is_causal)
            if not next_theorem:
                break
            theorem = (
                rules.rewrite_relation(context, next_theorem, hypotheses)
                if hypotheses
                else next_theorem
            )
            forms.append(theorem)
            yield theorem
        for form in forms[-1:] + forms[:-1]:
            yield from islice(unfold_theorem(context, form, Var | Call), 1, None)


def _has_constant_step(body: Term) -> bool:
    return (
        isinstance(body, Var) and bool(body.indices) and split_offset(body.indices[0]).base is None
    )


def _is_general_state(context: Context, variable: Var) -> bool:
    """Return whether `variable` is an entry of a recursive array at a step such as t or t + 1."""
    return is_recursive(context, variable.name) and bool(variable.indices[0].free_symbols)


def _is_sum_over_earlier_steps(node: Node) -> bool:
    """Return whether `node` is a sum up to a free step, such as `Σ_{k=1..t} ∂h_t/∂h_k …`."""
    if not isinstance(node, Sum) or not node.over.high.free_symbols:
        return False
    return any(
        isinstance(p, Partial) and node.over.index in p.wrt.free_symbols for p in node.walk()
    )


def _unfold_forward(context: Context, theorem: Theorem, *, includes_states: bool) -> Theorem:
    """Differentiate the definitions in `theorem`, and recursive ones only if `includes_states`."""
    for _ in range(MAX_CHAIN_RULES):
        form = poly.to_term(normalize_term(context, get_relation(theorem).right))
        pairs = dict.fromkeys(
            (partial.body.name, partial.wrt.name)
            for partial in form.walk()
            if isinstance(partial, Partial) and isinstance(partial.body, Var)
            if includes_states or not is_recursive(context, partial.body.name)
        )
        if not pairs:
            break
        lemmas = [lemma for pair in pairs for lemma in derive_derivative_lemmas(context, *pair)]
        theorem = rules.rewrite_relation(context, theorem, lemmas)
    return theorem


def _drop_later_steps(lemma: Theorem, partial: Partial) -> Theorem:
    """Return the chain rule `lemma` with each sum over steps ending at the step of `partial`."""
    context, step = lemma.context, partial.body.children[0]
    assert isinstance(step, Term) and isinstance(partial.body, Var)
    splits = []
    for total in get_relation(lemma).right.walk():
        if (
            isinstance(total, Sum)
            and total.over.high is context.arrays[partial.body.name].axes[0].high
        ):
            with suppress(KernelError):
                splits.append(rules.split_sum(context, total, step))
    return rules.rewrite_relation(context, lemma, splits, as_written=True)


def _is_derivative_equation(hypothesis: Theorem) -> bool:
    relation = get_relation(hypothesis)
    return relation.op == "=" and isinstance(relation.left, Partial) and relation.right is not ZERO


def _split_first_factors(context: Context, theorem: Theorem) -> Iterator[Theorem]:
    """Yield an equation that splits off the first factor of each product, which is exp(Σ ln …)."""
    for atom in poly.list_atoms(normalize_term(context, get_relation(theorem).right)):
        if isinstance(atom, Call) and atom.name == "exp" and isinstance(atom.argument, Sum):
            with suppress(KernelError):
                yield rules.split_sum(context, atom.argument, ONE)


def _apply_chain_rule(
    context: Context, theorem: Theorem, frontier: VariableRank | None, *, is_causal: bool
) -> Theorem | None:
    """Rewrite the derivative in the earliest variable of `theorem`. Return None if none changes.

    A derivative in a state of rank `frontier` or more is kept. If `is_causal`, the sum for a shared
    weight ends at the step that is differentiated.
    """
    form = normalize_term(context, get_relation(theorem).right)
    partials = dict.fromkeys(_iter_partials(context, poly.to_term(form), ()))
    for partial, ranges in sorted(partials, key=lambda item: _rank_variable(context, item[0].wrt)):
        is_state = frontier and _is_general_state(context, partial.wrt)
        if frontier and is_state and _rank_variable(context, partial.wrt) >= frontier:
            continue
        with suppress(KernelError):
            lemma = rules.apply_chain_rule(extend_context(context, ranges), partial)
            if _has_uncontracted_sum(lemma):
                continue
            if is_causal and partial.body.children and not is_recursive(context, partial.wrt.name):
                lemma = _drop_later_steps(lemma, partial)
            quantified_lemma = generalize_theorem(context, ranges, lemma)
            rewritten = rules.rewrite_relation(context, theorem, [quantified_lemma])
            if normalize_term(context, get_relation(rewritten).right) != form:
                return rewritten
    return None


def _has_uncontracted_sum(lemma: Theorem) -> bool:
    """Return whether the chain rule `lemma` sums over a next step that may not exist."""
    atoms = poly.list_atoms(normalize_term(lemma.context, get_relation(lemma).right))
    return any(
        isinstance(part, Delta) and atom.over.index in part.free_symbols
        for atom in atoms
        if isinstance(atom, Sum)
        for part in atom.walk()
    )


def _iter_partials(
    context: Context, node: Node, ranges: tuple[Range, ...]
) -> Iterator[ScopedPartial]:
    """Yield each derivative of an entry in `node`, with the `ranges` that bind its indices."""
    if isinstance(node, Partial) and isinstance(node.body, Var):
        symbols, binding_ranges = node.free_symbols, list[Range]()
        for over in reversed(ranges):
            if over.index in symbols:
                binding_ranges.append(over)
                symbols |= over.free_symbols
        yield node, tuple(reversed(binding_ranges))
    elif isinstance(node, Call) and contains_node(node, Sum):
        return  # the factors of a product stay as they are written
    elif isinstance(node, Sum):
        inner, index, body = enter_binder(context, node)
        yield from _iter_partials(
            inner, body, (*ranges, Range(index, node.over.low, node.over.high))
        )
    else:
        for child in node.children:
            yield from _iter_partials(context, child, ranges)


def _rank_variable(context: Context, variable: Var) -> VariableRank:
    """Return a sort key that orders variables as the forward pass computes them."""
    array = context.arrays[variable.name]
    is_in_recurrence = any(is_recursive(context, name) for name in array.dependencies)
    step = split_offset(variable.indices[0]).offset if is_in_recurrence and variable.indices else 0
    # Within one step, a name comes after those that it depends on at the same step.
    return is_in_recurrence, step, sum(lag >= 0 for lag in array.dependencies.values())

"""Rewriting a term without normalizing it, to propose the next line of a calculation."""

from collections.abc import Iterator, Sequence

from proofs.formulas.algebra.rearrangement import fold_index_constants
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.matching import find_instance
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.signs import is_provable_by_sign_analysis
from proofs.kernel.terms import Call, Delta, Partial, Relation, Sum, Term, Var, VectorCall
from proofs.tactics.basic import get_relation


def iter_instances(
    context: Context, lemma: Theorem, pattern: Term, term: Term
) -> Iterator[Relation]:
    """Yield the relation of `lemma` at the values that match its subterm `pattern` to `term`.

    Yield nothing if there is no match, or if sign analysis cannot prove a guard of the instance.
    """
    match = type(pattern) is type(term) and find_instance(context, lemma.statement, pattern, term)
    if match and all(is_provable_by_sign_analysis(context, guard) for guard in match[0]):
        yield match[1]


def apply_lemmas(context: Context, term: Term, lemmas: Sequence[Theorem]) -> Term:
    """Rewrite `term` with `lemmas`, preserving the order and brackets of its other subterms.

    Unlike `rules.rewrite_relation`, this returns a term and proves nothing.
    """
    for lemma in lemmas:
        for match in iter_instances(context, lemma, get_relation(lemma).left, term):
            if match.left is term or (
                normalize_term(context, match.left) == normalize_term(context, term)
            ):
                return fold_index_constants(match.right)
    if isinstance(term, (Var, Partial, Delta)):
        return term
    if isinstance(term, Call):
        return term.replace(argument=apply_lemmas(context, term.argument, lemmas))
    if isinstance(term, (Sum, VectorCall)):
        inner, index, body = enter_binder(context, term)
        return term.replace(over=inner.bound[index], body=apply_lemmas(inner, body, lemmas))
    return term.map(lambda part: apply_lemmas(context, part, lemmas))

"""Deciding whether a second equation for a name is a claim or a redefinition."""

from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.prose.cue_words import get_table
from proofs.formulas.elaboration.prose.statements import SourceFormula

_LOSS_KINDS = frozenset(["squared", "cross_entropy", "absolute", "hinge", "huber"])


def is_redefinition(
    choices: Choices,
    formula: SourceFormula,
    name: str,
    has_new_names: bool,
    earlier_introduction: frozenset[str] = frozenset(),
    *,
    is_new_exercise: bool = False,
) -> bool:
    """Return whether `formula` redefines `name`, recording any ambiguity in `choices`.

    Within one exercise the default is a claim. Only prose or `has_new_names` makes a redefinition
    plausible. `earlier_introduction` is that of the current definition of `name`.
    """
    if is_new_exercise and formula.cue not in ("goal", "conclude"):
        return bool(choices.pick(formula.span, name, "redefinition", key=formula.span))
    has_introduction = formula.follows_prose or formula.introduction != earlier_introduction
    if (
        has_introduction
        and not formula.is_problem_statement
        and _is_announced(name, formula.introduction, earlier_introduction)
    ):
        choice = choices.pick(formula.span, name, "announced", "redefinition", key=formula.span)
        return choice == "redefinition"
    is_introduced = formula.cue in ("define", "assume") or formula.starts_section
    if formula.is_problem_statement or not (
        is_introduced or has_new_names or formula.follows_prose
    ):
        return False
    if formula.cue == "conclude" and not (is_introduced or has_new_names):
        return False
    is_likely_redefinition = has_new_names or (is_introduced and formula.cue != "conclude")
    interpretation = "redefinition" if is_likely_redefinition else "possible-redefinition"
    return (
        choices.pick(formula.span, name, "restatement", interpretation, key=formula.span)
        == interpretation
    )


def _is_announced(
    name: str, introduction: frozenset[str], earlier_introduction: frozenset[str]
) -> bool:
    """Return whether `introduction` announces another model, or another kind of `name`."""
    kinds = get_table("kinds").keys() - (set() if is_loss(name) else _LOSS_KINDS)
    new_kinds = (introduction & kinds) - earlier_introduction
    if "restatement" in introduction:
        return bool(new_kinds and earlier_introduction & kinds)
    return bool(new_kinds) or "alternative" in introduction

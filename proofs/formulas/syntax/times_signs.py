"""Recognizing the letter x as a multiplication sign in plain text, as in `0.5 x 2`."""

from collections.abc import Iterator

from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression


def iter_spaced_letters(product: tree.Product) -> Iterator[int]:
    """Yield the index of each factor x of `product` that has a space and a factor on each side."""
    for index, factor in enumerate(product.factors):
        is_letter = (
            isinstance(factor, tree.Word) and factor.text in ("x", "X") and not factor.is_tex
        )
        if is_letter and product.operators[index : index + 2] == (" ", " "):
            yield index


def is_likely_times_sign(product: tree.Product, index: int) -> bool:
    """Return whether factor `index` of `product` precedes a number, or joins two derivatives."""
    previous, _, following = product.factors[index - 1 : index + 2]
    if isinstance(previous, tree.Derivative) and isinstance(following, tree.Derivative):
        return True
    operand = following.items[0] if isinstance(following, tree.Group) else following
    is_signed_number = flatten_expression(operand).lstrip("-").replace(".", "").isdigit()
    return is_signed_number or isinstance(tree.split_scripts(following)[0], tree.Number)

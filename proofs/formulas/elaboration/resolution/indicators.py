"""Resolving the factors whose entries are 0 or 1: indicators, and one-hot vectors of a class."""

import re
from typing import TYPE_CHECKING

from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.traversal import UNKNOWN
from proofs.formulas.elaboration.resolution import builtins
from proofs.formulas.elaboration.resolved_tree import Tabulate
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.tree import Expression, Script
from proofs.kernel.terms import Delta, Symbol, Term

if TYPE_CHECKING:
    from proofs.formulas.elaboration.resolution.products import ProductResolver


class IndicatorResolver:
    """Matches the factor that `product` has just consumed, and consumes its argument."""

    def __init__(self, product: ProductResolver) -> None:
        self.product, self.parent = product, product.parent
        self.table, self.choices = product.table, product.choices

    def match_indicator(self, base: Expression, scripts: tuple[Script, ...]) -> Term | None:
        """Resolve `1{y = k}`, `𝟙_{y = k}` or `I(z > 0)`. Return None for any other factor."""
        if flatten_expression(base) not in ("1", "𝟙", "I", "δ"):
            return None
        condition = scripts[0].content if scripts else self.product.peek()
        if isinstance(condition, tree.Group) and len(condition.items) == 1:
            condition = condition.items[0]
        if not isinstance(condition, tree.Chain):
            return None
        self.product.index += not scripts
        return builtins.desugar_indicator(self.parent.resolve_comparison(condition))

    def match_one_hot(self, node: Expression) -> Term | None:
        """Resolve `e_c`, `𝟏_c`, `onehot(c)` or a one-hot label, for the class c of the loss."""
        if not (true_class := self.table.true_class) or self.parent.is_in_index:
            return None
        base, scripts = tree.split_scripts(node)
        text, letter, following = flatten_expression(node), true_class.letter, self.product.peek()
        if re.fullmatch("(?i)one_?hot", text) and following:
            if flatten_expression(self.product.consume_factor()) != f"({letter})":
                raise self.parent.create_unsupported_error(following)
        elif text in (f"e_{letter}", f"1_{letter}"):
            scripts = ()
        elif tree.get_base_text(node) not in true_class.label_stems:
            return None
        self.choices.pick(node.span, flatten_expression(base), "class-indicator")
        position = choose_fresh_symbol("ijrs", self.parent.used_letters)
        if subscripts := [content for kind, content in scripts if kind == "_"]:
            return Delta(self.parent.identifiers.read_index(subscripts[0]), Symbol(letter))
        vector = Tabulate(position, UNKNOWN, UNKNOWN, Delta(position, Symbol(letter)))
        return self.parent.apply_scripts(vector, scripts)

"""The explicit arrays of a document: the size of each name, and the names of its entries."""

import re
from collections.abc import Sequence
from contextlib import suppress

from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import HYPERPARAMETER_STEMS, get_stem, is_capital
from proofs.formulas.elaboration.literals.evaluation import Evaluator, is_literal
from proofs.formulas.elaboration.literals.grids import Grid, GridError, Value, create_column
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, ResolvedFormula, Tabulate
from proofs.kernel.terms import ONE, ZERO, Mul, Neg, Num, Symbol, Term, Var


class ArrayEnvironment:
    """Infers which names in `formulas` are explicit arrays. It implements `Environment`."""

    def __init__(self, formulas: Sequence[ResolvedFormula]) -> None:
        self.evaluator = Evaluator(self)
        self.equations: dict[str, list[ResolvedFormula]] = {}  # by the name on the left
        for formula in formulas:
            left = formula.terms[0]
            if isinstance(left, Var) and formula.relations[0].text in ("=", "≈"):
                self.equations.setdefault(left.name, []).append(formula)
        self.listings: set[int] = set()  # the ids of the formulas that only name entries
        self.inferred: dict[str, Grid] = {}  # the arrays that have no equation
        self.arrays: dict[str, Grid | None] = {}
        self.spellings: dict[str, Term] = {}  # the entry that `x1` or `x_1` denotes
        literals = [n for f in formulas for n in f.find_nodes(ArrayOperation) if is_literal(n)]
        self.entry_names = {name for literal in literals for name in literal.array_names}
        self.block_names = _collect_symbolic_arrays(formulas)
        entries = [entry for formula in formulas for entry in formula.find_nodes(Var)]
        self.indexed_names = {e.name for e in entries} - {e.name for e in entries if not e.indices}
        self._name_listed_arrays(formulas, {e.name for e in entries if not e.indices})
        # The second pass uses the sizes that the first one inferred.
        for _ in range(2):
            self.arrays.clear()
            for term in (term for formula in formulas for term in formula.terms):
                with suppress(GridError):
                    self.evaluator.evaluate(term)
        names = (split_name(e.name) for formula in formulas for e in formula.find_nodes(Var))
        self.zero_based_stems = {
            name.stem for name in names if "0" in name.word and self.get_array(name.stem)
        }

    def _name_listed_arrays(self, formulas: Sequence[ResolvedFormula], names: set[str]) -> None:
        """Give W of `names` the value `[w_11 w_12; w_21 w_22]`, if no equation gives it one."""
        for literal in filter(is_literal, (n for f in formulas for n in f.find_nodes(Term))):
            rows = literal.children if literal.fields[0] == "matrix" else ()
            with suppress(GridError):
                grid = Grid(tuple(row.operands for row in rows if isinstance(row, ArrayOperation)))
                spellings = [_get_spelling(entry) for entry in grid.entries]
                stem = spellings[0][:1]
                positions = ("".join(map(str, indices)) for indices in grid.positions)
                if len(spellings) > 1 and spellings == [stem + digits for digits in positions]:
                    for name in {stem, stem.upper()} & names - self.equations.keys():
                        self.inferred.setdefault(name, grid)

    def get_array(self, name: str) -> Grid | None:
        if name not in self.arrays:
            self.arrays[name] = None  # terminates a circular definition
            self.arrays[name] = self.inferred.get(name) or self._compute_array(name)
        return self.arrays[name]

    def _compute_array(self, name: str) -> Grid | None:
        equations = [f for f in self.equations.get(name, ()) if not f.terms[0].children]
        for formula, term in ((f, term) for f in equations for term in f.terms[1:]):
            with suppress(GridError):
                if isinstance(value := self.evaluator.evaluate(term), Grid):
                    if value.is_flat and is_literal(_strip_transpose(term)):
                        value = create_column(value.entries)
                    if formula is equations[0] and _is_listing(name, formula, value):
                        self.listings.add(id(formula))
                        return value
                    return self._name_entries(name, value)
        return self._compute_indexed_array(name)

    def _compute_indexed_array(self, name: str) -> Grid | None:
        """Return the entries of the a of `a_i = f(z_i)`, if z is an explicit array."""
        for formula in self.equations.get(name, ())[:1]:
            left, right = formula.terms[:2]
            indices = [index for index in left.children if isinstance(index, Symbol)]
            sizes = [self.evaluator.find_index_size(right, index) for index in indices]
            if len(sizes) == len(left.children) in (1, 2) and all(sizes):
                row_count, column_count = (*sizes, 1)[:2]
                shape = Grid(((ZERO,) * column_count,) * row_count, is_flat=len(sizes) == 1)
                return self._name_entries(name, shape)
        return None

    def get_indexed_array(self, name: str) -> Grid | None:
        """Return the array whose entries are `name` with indices: the Z of `z_i`, or else z."""
        is_alias = name in self.indexed_names and name.islower()
        return (is_alias and self.get_array(name[0].upper() + name[1:])) or self.get_array(name)

    def _name_entries(self, name: str, shape: Grid) -> Grid:
        """Return a grid of the same size as `shape`, with scalars such as `W_12` as its entries."""
        if any(isinstance(entry, Tabulate) or self.is_block(entry) for entry in shape.entries):
            raise GridError
        parts, entries = split_name(name), []
        for indices in shape.positions:
            digits = ("c" if max(shape.shape) > 9 else "").join(map(str, indices))
            entries.append(Var(str(parts._replace(word=digits + parts.word)), ()))
            has_own_entries = parts.stem.lower() in self.equations.keys() - self.indexed_names
            stems = {parts.stem, parts.stem if has_own_entries else parts.stem.lower()}
            for stem in stems if not parts.word else ():
                self.spellings[str(parts._replace(stem=stem + digits))] = entries[-1]
                self.spellings[str(parts._replace(stem=stem, word=digits))] = entries[-1]
        remaining = iter(entries)
        return shape.map(lambda _: next(remaining))

    def resolve_entry(self, entry: Var) -> Term:
        digits = [str(index.digits) for index in entry.indices if isinstance(index, Num)]
        if len(digits) < len(entry.indices):
            return entry
        return self.spellings.get(entry.name + "".join(digits), entry)

    def is_block(self, term: Term) -> bool:
        term = _strip_transpose(strip_sign(term))
        return isinstance(term, Var) and not term.indices and term.name in self.block_names

    def _is_possible_array(self, term: Term) -> bool:
        """Return whether `term` is a name that nothing in the document identifies as a scalar."""
        if not isinstance(term, Var) or term.indices or term.name in self.equations:
            return False
        is_entry = term.name in self.entry_names or bool(re.search("[0-9]$", term.name))
        return not is_entry and get_stem(term.name) not in HYPERPARAMETER_STEMS

    def _declare_array(self, name: str, shape: Grid) -> Grid:
        if name == "I":
            indices = range(shape.shape[0])
            return Grid(tuple(tuple(ONE if i == j else ZERO for j in indices) for i in indices))
        self.arrays[name] = self.inferred[name] = array = self._name_entries(name, shape)
        return array

    def infer_addend(self, term: Term, other: Grid) -> Value:
        match term:
            case Neg(operand) if isinstance(value := self.infer_addend(operand, other), Grid):
                return value.map(Neg)
            case Var(name) if self._is_possible_array(term):
                return self._declare_array(name, other)
            case Mul((*factors, Var("I", ()) as identity)) if self._is_possible_array(identity):
                return self._declare_array("I", other).map(lambda e: Mul((*factors, e)))
        if any(map(self._is_possible_array, find_nodes(term, Var))) or self._has_blocks(term):
            raise GridError
        return term

    def infer_factor(self, term: Term, other: Grid, *, is_right: bool) -> Value:
        operand = _strip_transpose(term)
        if (
            isinstance(operand, Var)
            and self._is_possible_array(operand)
            and not is_capital(operand.name)
        ):
            is_vector = self.is_block(operand) or get_stem(operand.name) in ("x", "w")
            if is_vector or (is_right and not other.is_vector):
                size = len(other.entries) if other.is_vector else other.shape[is_right]
                vector = self._declare_array(operand.name, create_column([ZERO] * size))
                return vector if operand is term else vector.transpose()
        if self._has_blocks(term):
            raise GridError
        return term

    def _has_blocks(self, term: Term) -> bool:
        """Return whether `term` may be an array of unknown size."""
        entries = (entry for entry in find_nodes(term, Var) if entry.name not in self.equations)
        return any(map(self.is_block, entries)) or bool(find_nodes(term, Tabulate))


def _get_spelling(entry: Term) -> str:
    """Return `w12` for the entry `w_12`, whether its digits are indices or a part of its name."""
    if not isinstance(entry, Var) or not all(isinstance(index, Num) for index in entry.indices):
        return ""
    return entry.name.replace("_", "") + "".join(str(index.fields[0]) for index in entry.indices)


def _strip_transpose(term: Term) -> Term:
    is_transposed = isinstance(term, ArrayOperation) and term.name == "transpose"
    return term.operands[0] if isinstance(term, ArrayOperation) and is_transposed else term


def _is_listing(name: str, formula: ResolvedFormula, value: Grid) -> bool:
    """Return whether `formula` only names the entries of `name`, as in `x̃ = [x; 1]`."""
    atoms = [_strip_transpose(strip_sign(e)) for e in value.entries]
    return (
        len(formula.sides) == 2
        and is_literal(_strip_transpose(formula.terms[1]))
        and all(isinstance(atom, (Var, Num, Tabulate)) for atom in atoms)
        and any(atom.array_names for atom in atoms)
        and not re.match("[δΔ]|d[A-Za-zθ]|[Gg]rad", name)
    )


def _collect_symbolic_arrays(formulas: Sequence[ResolvedFormula]) -> set[str]:
    """Return the names that are bold or capital, or are vectors in a product such as `wᵀ x`."""
    names = {entry.name for formula in formulas for entry in formula.bold_entries}
    for formula in formulas:
        entries = formula.find_nodes(Var)
        names |= {
            e.name
            for e in entries
            if is_capital(e.name) and e.name[-1].isalpha() and e.name[0] not in "NMK"
        }
        for term in formula.find_nodes(Mul):
            for first, second in zip(term.factors, term.factors[1:], strict=False):
                if first is not (vector := _strip_transpose(first)) and isinstance(vector, Var):
                    names |= {vector.name, *([second.name] if isinstance(second, Var) else [])}
    return names

"""Translation of kernel terms, statements and contexts to Coq. The re-check trusts it."""

from collections.abc import Callable, Mapping
from functools import partial, reduce

from proofs.coq.definitions import Array, Clause, add_definition, define_group, unfold_entry
from proofs.coq.model import Model
from proofs.coq.printing import format_expr
from proofs.coq.scope import Module
from proofs.coq.syntax import (
    ONE,
    Expr,
    Sort,
    UnsupportedError,
    add_binders,
    apply_head,
    bind_variable,
    create_membership,
    create_number,
    create_product,
    create_relation,
    create_sum,
    generate_fresh_variable,
)
from proofs.coq.tangents import differentiate_application, differentiate_call
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.kernel import context as kernel
from proofs.kernel import terms as t
from proofs.kernel.context import ANY_SIGN, BUILT_IN_FUNCTIONS, INDEX_LESS_EQUAL, Context

type Sorts = Mapping[t.Symbol, Sort]

_OPERATORS = {"=": "=", "≠": "<>", "<": "<", "≤": "<=", ">": ">", "≥": ">="}
_FUNCTION_NAMES = {"log": "ln", "arctan": "atan"}


class Translator:
    """Translates into `module`. Each array and function is declared there at its first use."""

    def __init__(self, module: Module) -> None:
        self.module, self.model = module, Model(module)
        self._names: dict[kernel.Array | kernel.Function | t.Symbol, str] = {}
        self._untranslatable: set[kernel.Array] = set()

    def translate_binders(self, context: Context) -> list[Expr]:
        """Return the bound symbols of `context`, their ranges and its hypotheses, in order."""
        return [
            e
            for node in context.scope
            for e in self._translate_binder(context, node, _get_sorts(context))
        ]

    def translate_node(self, context: Context, node: t.Term | t.Statement) -> Expr:
        """Return the real term or the statement `node`."""
        return self._translate_scoped(context, node, _get_sorts(context))

    def translate_index(self, context: Context, index: t.Term) -> Expr:
        """Return the integer term `index`."""
        translate = partial(self.translate_index, context)
        match index:
            case t.Num(digits, 0):
                return create_number(digits, "Z")
            case t.Symbol():
                return self._translate_symbol(index, "Z")
            case t.Var(name, indices):
                return apply_head(
                    self.declare_array(context, name), *map(translate, indices), sort="Z"
                )
            case t.Pow(base, exponent):
                return create_product([translate(base)] * exponent, "Z")
        return _translate_arithmetic(index, translate, "Z")

    def _translate_symbol(self, symbol: t.Symbol, sort: Sort) -> Expr:
        if symbol not in self._names:
            self._names[symbol] = self.module.names.allocate_name(symbol.name)
        return Expr(self._names[symbol], (), sort)

    def _translate_binder(self, context: Context, binder: t.Node, sorts: Sorts) -> list[Expr]:
        if isinstance(binder, t.Reals):
            return [self._translate_symbol(binder.index, "R")]
        if isinstance(binder, t.Range):
            index, low, high = (self.translate_index(context, part) for part in binder.fields)
            return [index, create_membership(index, low, high)]
        return [self._translate_scoped(context, binder, sorts)]

    def _translate_scoped(self, context: Context, node: t.Node, sorts: Sorts) -> Expr:
        def translate(part: t.Node) -> Expr:
            return self._translate_scoped(context, part, sorts)

        translate_index = partial(self.translate_index, context)
        if isinstance(node, t.Binding):
            sort: Sort = "Z" if isinstance(node.over, t.Range) else "R"
            body = self._translate_scoped(context, node.body, {**sorts, node.over.index: sort})
            return self._translate_binding(context, node, body)
        match node:
            case t.Implies(guard, conclusion):
                return create_relation(translate(guard), "->", translate(conclusion))
            case t.Relation(left, op, right):
                return create_relation(translate(left), _OPERATORS[op], translate(right))
            case t.Num():
                return create_number(node.value)
            case t.Symbol() if sorts[node] == "R":
                return self._translate_symbol(node, "R")
            case t.Var(name, indices) if context.arrays[name].minimum is None:
                return apply_head(self.declare_array(context, name), *map(translate_index, indices))
            case t.Symbol() | t.Var():
                return apply_head("IZR", translate_index(node))
            case t.Div(numerator, t.Num(digits, 0)) if digits:
                return apply_head("/", translate(numerator), create_number(digits))
            case t.Div(numerator, denominator):
                return translate(numerator) * apply_head("inverse", translate(denominator))
            case t.Pow(base, exponent):
                factor = (
                    translate(base) if exponent >= 0 else apply_head("inverse", translate(base))
                )
                return {0: ONE, 1: factor}.get(abs(exponent)) or factor ** abs(exponent)
            case t.Delta(first, second):
                return apply_head("delta", translate_index(first), translate_index(second))
            case t.Call(name, indices, argument, order):
                head = self.declare_function(context, name)
                function = apply_head(head, *map(translate_index, indices), sort="other")
                for _ in range(order):
                    function = apply_head("Derive", function, sort="other")
                return apply_head(function.head, *function.arguments, translate(argument))
            case t.Partial(term, wrt):
                entry = translate(wrt)
                partials = self.model.get_partials(self.model.arrays[entry.head])
                return partials.create_derivative(translate(term), entry.arguments)
        return _translate_arithmetic(node, translate, "R")

    def _translate_binding(self, context: Context, node: t.Binding, body: Expr) -> Expr:
        translate_index = partial(self.translate_index, context)
        binders = self._translate_binder(context, node.over, {})
        if isinstance(node, t.ForAll):
            # The limits are outside the scope of the index, even if they contain the same symbol.
            function = bind_variable(binders[0], body)
            index = generate_fresh_variable(
                binders[0],
                function.names,
                *(p.names for b in binders[1:] for p in b.arguments[::2]),
            )
            ranges = (create_membership(index, *b.arguments[::2]) for b in binders[1:])
            return add_binders([index, *ranges], function(index))
        low, index, high = binders[1].arguments
        if isinstance(node, t.Sum):
            if node.skip is not None:
                function, skipped = bind_variable(index, body), translate_index(node.skip)
                index = generate_fresh_variable(index, function.names, skipped.names)
                body = (ONE - apply_head("delta", index, skipped)) * function(index)
            return create_sum(index, low, high, body)
        head = self.declare_function(context, node.name)
        function = apply_head(head, *map(translate_index, node.indices), sort="other")
        arguments = function, low, high, bind_variable(index, body)
        if node.slot is None:
            return apply_head("call", *arguments)
        return apply_head("call_partial", *arguments, translate_index(node.slot))

    # Declarations

    def declare_array(self, context: Context, name: str) -> str:
        """Return the Coq name of the array `name`, declaring it at its first use."""
        declaration = context.arrays[name]
        if declaration in self._untranslatable:
            raise UnsupportedError(name)
        if declaration in self._names:
            return self._names[declaration]
        names = _list_group(context, name)
        for member in names:
            self._names[context.arrays[member]] = self.module.names.allocate_name(member)
        coq_name = self._names[declaration]
        if declaration.minimum is not None:
            indices = self._declare_variable(coq_name, declaration.axes, "Z")
            size = apply_head(coq_name, *indices, sort="Z")
            bound = create_relation(create_number(declaration.minimum, "Z"), "<=", size)
            hypothesis = self._add_hypothesis(f"{coq_name}_minimum", add_binders(indices, bound))
            self.module.size_bounds[coq_name] = declaration.minimum, hypothesis
        elif not declaration.clauses:
            self._declare_variable(coq_name, declaration.axes, "R")
            self._add_array(context, declaration)
        else:
            declarations = [context.arrays[member] for member in names]
            try:
                self._define_arrays(context, declarations)
            except UnsupportedError:
                self._untranslatable.update(declarations)
                raise
        return coq_name

    def _add_array(self, context: Context, declaration: kernel.Array) -> Array:
        binders = (
            e for axis in declaration.axes for e in self._translate_binder(context, axis, {})
        )
        lags = {
            self.declare_array(context, name): lag for name, lag in declaration.dependencies.items()
        }
        array = Array(self._names[declaration], tuple(binders), lags=lags)
        self.model.arrays[array.name] = array
        return array

    def _define_arrays(self, context: Context, declarations: list[kernel.Array]) -> None:
        group = tuple(self._add_array(context, declaration) for declaration in declarations)
        for array, declaration in zip(group, declarations, strict=True):
            for clause in declaration.clauses:
                axes, equation = t.strip_quantifiers(clause)
                binders = (e for axis in axes for e in self._translate_binder(context, axis, {}))
                sorts: Sorts = {axis.index: "Z" for axis in declaration.axes}
                array.clauses += (
                    Clause(
                        tuple(binders), *self._translate_scoped(context, equation, sorts).arguments
                    ),
                )
            if declaration.signs != ANY_SIGN:
                self.module.unfolders[array.name] = partial(unfold_entry, array)
        define_group(self.module, group)

    def declare_function(self, context: Context, name: str) -> str:
        """Return the Coq name of the function `name`, declaring it at its first use."""
        declaration = context.functions[name]
        if name in BUILT_IN_FUNCTIONS:
            return _FUNCTION_NAMES.get(name, name)
        if declaration in self._names:
            return self._names[declaration]
        model = self.model
        coq_name = self._names[declaration] = self.module.names.allocate_name(name)
        if declaration.clauses:
            (binder,), equation = t.strip_quantifiers(declaration.clauses[0])
            assert isinstance(binder, t.Reals)
            parameter = self._translate_symbol(binder.index, "R")
            body = self._translate_scoped(context, equation.right, {binder.index: "R"})
            add_definition(self.module, coq_name, [parameter], body)
            function = bind_variable(parameter, body)
            model.frozen_dependencies[coq_name] = model.list_dependencies(body)
            model.tangent_rules[coq_name] = partial(differentiate_application, function)
            self.module.unfolders[coq_name] = lambda _, call: (
                function(*call.arguments),
                "reflexivity",
            )
            return coq_name
        signature = "list R -> R" if declaration.takes_vector else "R -> R"
        indices = self._declare_variable(coq_name, declaration.axes, signature)
        # A maximum has no derivative at a tie, so no line may assume that it has one everywhere.
        if not declaration.derivative_conditions and name not in EXTREMA:
            function, point = apply_head(coq_name, *indices, sort="other"), Expr("u'")
            claim = apply_head("differentiable", function, sort="Prop")
            if not declaration.takes_vector:
                claim = add_binders([point], apply_head("ex_derive", function, point, sort="Prop"))
            hypothesis = self._add_hypothesis(
                f"{coq_name}_differentiable", add_binders(indices, claim)
            )
            rule = differentiate_call if declaration.takes_vector else differentiate_application
            model.tangent_rules[coq_name] = partial(rule, hypothesis)
        return coq_name

    def _declare_variable(
        self, name: str, axes: tuple[t.Range, ...], value_type: str
    ) -> list[Expr]:
        """Declare `name` with an index for each of `axes`, and return those indices."""
        self.module.declarations[name] = f"Variable {name} : {'Z -> ' * len(axes)}{value_type}."
        return [self._translate_symbol(axis.index, "Z") for axis in axes]

    def _add_hypothesis(self, stem: str, statement: Expr) -> str:
        name = self.module.names.allocate_name(stem)
        self.module.declarations[name] = f"Hypothesis {name} : {format_expr(statement)}."
        return name


def _get_sorts(context: Context) -> Sorts:
    return {s: "Z" if isinstance(binder, t.Range) else "R" for s, binder in context.bound.items()}


def _translate_arithmetic(node: t.Node, translate: Callable[[t.Term], Expr], sort: Sort) -> Expr:
    def add_term(total: Expr, term: t.Term) -> Expr:
        return (
            total - translate(term.operand) if isinstance(term, t.Neg) else total + translate(term)
        )

    match node:
        case t.Neg(operand):
            return -translate(operand)
        case t.Add(terms):
            return reduce(add_term, terms[1:], translate(terms[0] if terms else t.ZERO))
        case t.Mul(factors):
            return create_product(map(translate, factors), sort)
    raise UnsupportedError(node)


def _list_group(context: Context, name: str) -> list[str]:
    """Return `name` and the arrays on its cycles, each after those it needs in its layer."""
    arrays = context.arrays
    names = [n for n in arrays[name].dependencies if name in arrays[n].dependencies] or [name]
    return sorted(
        names,
        key=lambda n: sum(arrays[n].dependencies.get(other) == INDEX_LESS_EQUAL for other in names),
    )

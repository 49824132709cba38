"""Resolving `F(…)` as a scalar function, a variable with listed dependencies, or a template."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.factors import get_terms
from proofs.formulas.algebra.identifiers import add_rank_suffix, split_name
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, rewrite_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import (
    FUNCTION_STEMS,
    LOCAL_SUFFIX,
    PARAMETER_STEMS,
    get_stem,
    is_loss,
    is_signal,
)
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.prose.statements import DocumentStatements
from proofs.formulas.elaboration.resolution.builtins import desugar_normal_distribution
from proofs.formulas.elaboration.resolution.chain_names import separate_chain_definitions
from proofs.formulas.elaboration.resolution.evaluation_points import move_evaluation_point
from proofs.formulas.elaboration.resolution.primes import infer_variables, repeat_gradient
from proofs.formulas.elaboration.resolution.probabilities import name_probabilities
from proofs.formulas.elaboration.resolution.redefinition import is_redefinition
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    ArrayOperation,
    Gradient,
    ResolvedFormula,
    Select,
    Tabulate,
)
from proofs.formulas.syntax.source import ReadError
from proofs.formulas.syntax.tree import get_base_text
from proofs.kernel.terms import (
    ZERO,
    Add,
    Call,
    Div,
    Mul,
    Num,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    generate_fresh_symbol,
    rename_bound_symbol,
    substitute_symbols,
)

MAX_TEMPLATE_SIZE = 2_000  # nodes, after nested templates are inlined


@dataclass
class _Template:
    """A parameterized definition that is inlined at calls with other arguments."""

    parameters: tuple[Term, ...]
    body: Term | None  # None if the body has an error
    entry: Var


def resolve_calls(
    formulas: Sequence[ResolvedFormula], statements: DocumentStatements, choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with every `Apply` resolved, except calls of unspecified functions."""
    formulas = [formula.map(_remove_class_argument) for formula in name_probabilities(formulas)]
    formulas = separate_chain_definitions(_separate_arities(formulas), choices)
    if any(any(formula.find_nodes(Apply)) for formula in formulas):
        formulas = list(map(_CallResolver(formulas, statements, choices).resolve, formulas))
    return infer_variables(formulas, choices)


def _remove_class_argument(term: Term) -> Term:
    """Rewrite the loss `ℓ(z, y)` to `ℓ(z)`, if its class label y is an index."""
    match term:
        case Apply(name, indices, (*others, Symbol("y" | "c")) | (Symbol("y" | "c"), *others), 0):
            return Apply(name, indices, tuple(others), 0) if others and is_loss(name) else term
    return term


def _separate_arities(formulas: Sequence[ResolvedFormula]) -> Sequence[ResolvedFormula]:
    """Rename the terms `J(w; x, y)` of a total `J(w)`, if each has a definition."""
    heads = [(head, f) for f in formulas if (head := _get_head(f))]
    defined_signatures = {(head.name, len(head.arguments)) for head, _ in heads}
    term_signatures = defined_signatures & {
        (call.name, len(call.arguments))
        for head, formula in heads
        for call in find_nodes(formula.terms[1], Apply)
        if call.name == head.name and len(call.arguments) > len(head.arguments)
    }

    def rename_call(term: Term) -> Term:
        if isinstance(term, Apply) and (term.name, len(term.arguments)) in term_signatures:
            return Apply(add_rank_suffix(term.name, 1), term.indices, term.arguments, term.order)
        return term

    return [formula.map(rename_call) for formula in formulas] if term_signatures else formulas


def _is_positive(term: Term) -> bool:
    """Return whether `term` is syntactically positive, like `1 + e^u` and `1 + u²`."""
    others = [p for p in get_terms(term) if not (isinstance(p, Pow) and p.exponent % 2 == 0)]
    return bool(others) and all(
        (isinstance(p, Num) and p.value > 0) or (isinstance(p, Call) and p.name == "exp")
        for p in others
    )


def _get_head(formula: ResolvedFormula) -> Apply | None:
    """Return the left side of `formula` if it can define a function: its arguments are names."""
    left = formula.sides[0].term
    left = left.array if isinstance(left, Select) else left
    if not isinstance(left, Apply) or left.order or formula.relations[0].text not in ("=", ":="):
        return None
    if len(left.arguments) == 1 and isinstance(left.arguments[0], Apply):
        return None  # a composition
    return left if all(map(_get_parameter, left.arguments)) else None


def _get_parameter(argument: Term) -> Var | None:
    """Return the name in `argument`: itself, the h of `h(x)`, or the `θ_k` of `θ_0, …, θ_n`."""
    argument = argument.body if isinstance(argument, Tabulate) else argument
    if isinstance(argument, Apply) and not argument.order and argument.name != "sigmoid":
        return Var(argument.name, ()) if all(map(_get_parameter, argument.arguments)) else None
    return argument if isinstance(argument, Var) else None


def _is_bare_parameter(argument: Term) -> bool:
    return isinstance(argument, Var) and not argument.indices and argument.name in PARAMETER_STEMS


def _select_variable(arguments: Sequence[Term]) -> Term:
    """Return the variable of `∇ℓ(x, θ)`: the first weight in `arguments`, or else the first."""
    weights = (a for a in arguments if isinstance(a, Var) and a.name in PARAMETER_STEMS - {"b"})
    return next(weights, arguments[0])


class _CallResolver:
    """Classifies each called name from all its applications, and rewrites the calls."""

    def __init__(
        self, formulas: Sequence[ResolvedFormula], statements: DocumentStatements, choices: Choices
    ) -> None:
        self.statements, self.choices = statements, choices
        self.applications: dict[str, list[Apply]] = defaultdict(list)
        self.definitions: dict[str, ResolvedFormula] = {}
        self.quantities = {
            f.sides[0].term.name for f in formulas if isinstance(f.sides[0].term, Var)
        }
        self.gradients = [part for formula in formulas for part in formula.find_nodes(Gradient)]
        self.model_functions = {  # such as the F of `y = x + F(x)`, which is no loss
            call.name
            for formula in formulas
            if isinstance(output := formula.terms[0], Var) and is_signal(output.name)
            for call in find_nodes(formula.terms[1], Apply)
            if get_stem(call.name) in FUNCTION_STEMS
        }
        self.names = {entry.name for formula in formulas for entry in formula.find_nodes(Var)}
        for formula in formulas:
            for application in formula.find_nodes(Apply):
                self.applications[application.name].append(application)
            head, body = _get_head(formula), formula.terms[1]
            # `σ(γ) = 1/n Σ y_i` is an equation for γ.
            if head and (
                head.name != "σ" or head.array_names <= body.array_names or body is UNKNOWN
            ):
                self.definitions.setdefault(head.name, formula)
        if "sigmoid" in self.definitions and not self._has_free_parameter(
            self.definitions["sigmoid"]
        ):
            del self.definitions["sigmoid"]  # an equation for the built-in is a claim
        has_problem_sigmoid = any(
            formula.source.is_problem_statement and application.name in ("sigmoid", "σ")
            for formula in formulas
            for application in formula.find_nodes(Apply)
        )
        sigma_definition = self.definitions.get("σ")
        if (
            has_problem_sigmoid
            and sigma_definition
            and not sigma_definition.source.is_problem_statement
        ):
            del self.definitions["σ"]
        self.vector_names = {entry.name for f in formulas for entry in f.bold_entries}
        self.vector_names |= {
            get_base_text(d.subject)
            for d in statements.declarations
            if d.subject and d.kind in ("vector", "row_vector", "matrix")
        }
        self.vector_names |= {
            entry.name
            for formula in formulas
            for entry in formula.find_nodes(Var)
            if entry.indices and entry.name in ("w", "θ")
        }
        self.has_stationary_point = "stationary" in statements.topics or any(
            isinstance(first := f.terms[0], Apply) and first.order == 1 and f.terms[-1] is ZERO
            for f, following in zip(
                formulas, [*(g.terms[0] for g in formulas[1:]), None], strict=True
            )
            if not f.qualifiers
            if len(f.sides) > 2 or f.source.cue == "define" or following in f.terms[0].children
        )
        self.functions = {name for name in self.definitions if self._is_scalar_function(name)}
        while callers := set(filter(self._calls_template, self.functions)):
            self.functions -= callers
        self.templates = {
            name: self._create_template(formula) for name, formula in self.definitions.items()
        }
        self.evaluation_points: dict[str, Term] = {}  # of undefined functions that occur bare
        self.factor_names = set[str]()
        for name in sorted(self.applications.keys() - self.definitions.keys() - self.quantities):
            self._classify_bare_name(name, formulas)
        self.inlining_stack: list[str] = []
        self.has_gelu_product = any(
            isinstance(factor, Apply)
            and (factor.name, factor.order) == ("Φ", 0)
            and factor.arguments[0] in product.factors
            for formula in formulas
            for product in formula.find_nodes(Mul)
            for factor in product.factors
        )

    def _classify_bare_name(self, name: str, formulas: Sequence[ResolvedFormula]) -> None:
        """Choose whether an undefined f beside `f(u)` is that value, or a factor of u."""
        uses = [f for f in formulas if any(e.name.rstrip("′") == name for e in f.find_nodes(Var))]
        calls = self.applications[name]
        arguments = {call.arguments for call in calls}
        if not uses or len(arguments) > 1 or len(calls[0].arguments) > 1 or calls[0].indices:
            return
        [argument] = calls[0].arguments
        gradients = [gradient for formula in uses for gradient in formula.find_nodes(Gradient)]
        is_differentiated = name + "′" in self.names or any(
            gradient.body is Var(name, ()) for gradient in gradients
        )
        is_variable = name in FUNCTION_STEMS and any(g.variable is Var(name, ()) for g in gradients)
        entries = [e for f in uses for e in f.find_nodes(Var) if e.name.rstrip("′") == name]
        is_abbreviation = all(any(formula.find_nodes(Gradient)) for formula in uses) and all(
            len(entry.indices) == len(argument.free_symbols) == 1
            or (name == "σ" and not entry.indices)
            for entry in entries
        )  # `σ_n` for `σ(w x_n)`
        is_function = (is_differentiated or is_abbreviation) and name in FUNCTION_STEMS | {"σ"}
        if name in collect_names(argument) or not (is_variable or is_function):
            return
        rules = ["omitted-argument"]
        if isinstance(argument, Add) and not is_differentiated and not any(c.order for c in calls):
            rules.insert(0, "name-as-factor")
        if self.choices.pick(uses[0].source.span, name, *rules) == "name-as-factor":
            self.factor_names.add(name)
        else:
            self.evaluation_points[name] = argument

    def _has_free_parameter(self, formula: ResolvedFormula) -> bool:
        """Return whether the body of `formula` adds names to its arguments, all undefined."""
        parameters = formula.sides[0].term.array_names
        names = formula.sides[1].term.array_names
        return parameters < names and self.quantities.isdisjoint(names - parameters)

    def _create_template(self, formula: ResolvedFormula) -> _Template:
        left, body = formula.sides[0].term, formula.sides[1]
        head = left.array if isinstance(left, Select) else left
        assert isinstance(head, Apply)
        entry = Var(head.name, head.indices)
        for index in reversed(left.indices if isinstance(left, Select) else ()):
            if isinstance(index, Symbol):  # `s(x)_i = …` defines the array `s(x)`
                body = body.map(partial(Tabulate, index, UNKNOWN, UNKNOWN))
        return _Template(head.arguments, None if body.error else body.term, entry)

    def _calls_template(self, name: str) -> bool:
        """Return whether the body of `name` calls a defined name that is no kernel function."""
        calls = find_nodes(self.definitions[name].terms[1], Apply)
        return any(call.name in self.definitions.keys() - self.functions for call in calls)

    def _is_scalar_function(self, name: str) -> bool:
        """Return whether `name` can be a kernel function, which is defined on all real numbers."""
        formula = self.definitions[name]
        head, body = formula.sides[0].term, formula.sides[1].term
        if not isinstance(head, Apply) or head.indices or len(head.arguments) != 1:
            return False
        [parameter] = head.arguments
        has_indices_or_array_operations = bool(find_nodes(body, Symbol)) or bool(
            find_nodes(body, ArrayOperation)
        )
        if (
            has_indices_or_array_operations
            or parameter.free_symbols
            or (len(body.array_names) > 1 and not self.vector_names.isdisjoint(body.array_names))
            or (body.array_names - parameter.array_names) & self.quantities
        ):
            return False
        if any(
            application.name not in STANDARD_FUNCTIONS and len(application.arguments) > 1
            for application in find_nodes(body, Apply)
        ):
            return False
        applications = self.applications[name]
        has_other_arguments = any(
            application.arguments[0].array_names != parameter.array_names
            for application in applications
        )
        has_other_arguments |= any(
            not isinstance(application.arguments[0], Var) for application in applications
        )
        has_restricted_domain = any(
            call.name in ("log", "sqrt") and not _is_positive(call.argument)
            for call in find_nodes(body, Call)
        ) or any(
            parameter.array_names <= part.denominator.array_names
            and not find_nodes(part.denominator, Call)
            for part in find_nodes(body, Div)
        )
        has_prime = any(application.order for application in applications)
        variables = {
            gradient.variable
            for gradient in self.gradients
            if gradient.body in (head, Var(name, ()))
        }
        if not has_other_arguments and any(
            variable is not parameter and variable.array_names & self.quantities
            for variable in variables
        ):
            return False  # it is differentiated through a name for a part of its body
        has_other_derivatives = any(a.order and a.arguments != head.arguments for a in applications)
        if has_prime and self.has_stationary_point and not has_other_derivatives:
            return False  # `E′(w) = 0` is a condition on the variable w
        if has_restricted_domain:
            return has_other_arguments and has_prime
        is_used_without_arguments = name in self.names and (
            is_loss(name) or body.array_names != parameter.array_names
        )
        return has_other_arguments or has_prime or not (is_used_without_arguments or is_loss(name))

    def resolve(self, formula: ResolvedFormula) -> ResolvedFormula:
        """Return `formula` with its calls resolved. A redefinition replaces the template."""
        head = _get_head(formula)
        if head and head.name in self.templates and head.name not in self.functions:
            old_template, new_template = self.templates[head.name], self._create_template(formula)
            if (
                formula is not self.definitions[head.name]
                and new_template.body
                and old_template.body is not new_template.body
            ):
                has_new_names = bool(
                    new_template.body.array_names - (old_template.body or UNKNOWN).array_names
                )
                introduction = self.definitions[head.name].source.introduction
                if is_redefinition(
                    self.choices, formula.source, head.name, has_new_names, introduction
                ):
                    self.templates[head.name] = new_template
        self.formula, self.span = formula, formula.source.span
        called_names = {call.name for call in formula.find_nodes(Apply)} & self.templates.keys()
        parameters = {n: self.templates[n].parameters for n in called_names - self.functions}
        formula = move_evaluation_point(formula, parameters)
        has_builtin_head = head is not None and head.name not in self.definitions
        resolved = replace(formula.map(self.resolve_term), is_about_builtin=has_builtin_head)
        return _localize_parameter(resolved, self.quantities)

    def resolve_term(self, term: Term) -> Term:
        """Resolve the root node of `term`: a call, a function name or an implicit derivative."""
        match term:
            case Select(Var(name, explicit_indices), indices):
                return Var(name, (*explicit_indices, *indices))
            case Var(name, ()) if (stem := name.rstrip("′")) in self.functions:  # as in dσ/dx
                return Call(stem, (), self._find_omitted_argument(stem), len(name) - len(stem))
            case Var(name, indices) if (
                point := self.evaluation_points.get(stem := name.rstrip("′"))
            ) and (not indices or len(indices) == len(point.free_symbols) == 1):
                point = substitute_symbols(
                    point, dict(zip(point.free_symbols, indices, strict=False))
                )
                argument = rewrite_terms(point, self.resolve_term)
                return self.resolve_application(Apply(stem, (), (argument,), len(name) - len(stem)))
            case Apply(name, (), arguments, 0) if name in self.factor_names:
                return Mul((Var(name, ()), *arguments))
            case Gradient(Gradient(_, variable), _) if term.variable is UNKNOWN:
                return Gradient(term.body, variable)
            case Gradient(Apply(arguments=arguments), _) if term.variable is UNKNOWN:
                is_nested = len(arguments) > 1 and isinstance(arguments[0], (Apply, Call))
                return term if is_nested else Gradient(term.body, _select_variable(arguments))
            case Gradient(Var(name), _) if term.variable is UNKNOWN and name in self.templates:
                return Gradient(term.body, _select_variable(self.templates[name].parameters))
            case Gradient(Call(name, (), argument, 0), Var() as variable) if (
                name in self.functions
                and argument is self.templates[name].parameters[0]
                and self.quantities.isdisjoint(argument.array_names)
                and any(
                    application.arguments == (variable,) for application in self.applications[name]
                )
            ):  # ∂σ/∂z, where σ(x) is defined and σ(z) is used
                return Gradient(Call(name, (), variable, 0), variable)
            case Apply():
                return self.resolve_application(term)
        return term

    def _find_omitted_argument(self, name: str) -> Term:
        """Return the argument of the bare function `name` in the current formula.

        That is its parameter, unless the formula is about a model that applies it at one point.
        """
        parameter = self.templates[name].parameters[0]
        arguments = {call.arguments[0] for call in self.applications[name]} - {parameter}
        is_about_model = any(e.name in self.quantities for e in self.formula.find_nodes(Var))
        if is_about_model and len(arguments) == 1:
            [argument] = arguments
            if not find_nodes(argument, Apply):
                return argument
        return parameter

    def resolve_application(self, application: Apply) -> Term:
        """Resolve `application` to a call, a template instance or a variable, where possible."""
        name, first = application.name, application.arguments[0]
        has_one_argument = len(application.arguments) == 1
        if name in self.functions and has_one_argument:
            return Call(name, (), first, application.order)
        if name in ("sigmoid", "σ") and name not in self.templates and has_one_argument:
            is_sigma_used = "σ" in self.templates or "σ" in self.names
            return Call("sigmoid" if is_sigma_used else "σ", (), first, application.order)
        template = self.templates.get(name) or self.templates.get(name.rstrip("^"))
        if template:
            value = self._instantiate_template(template, application)
        elif name in self.quantities or self._is_unspecified_quantity(application):
            is_sample = first.array_names <= {"x", "x^"} and not application.order
            value = _create_entry(application) if is_sample else Var(name, application.indices)
        elif has_one_argument and isinstance(first, Tabulate) and not application.order:
            return VectorCall(name, application.indices, Range(*first.fields[:3]), first.body, None)
        elif has_one_argument:
            return self._resolve_opaque(application)
        else:
            return application
        if application.order and not (has_one_argument and isinstance(first, Var)):
            raise self._create_arguments_error(name)
        return repeat_gradient(value, first, application.order)

    def _is_unspecified_quantity(self, application: Apply) -> bool:
        """Return whether `application` is an undefined loss that lists its inputs, like `J(θ)`."""
        arguments = list(map(_get_parameter, application.arguments))
        has_input_arguments = not any(find_nodes(a, Apply) for a in application.arguments)
        has_input_arguments &= all(arguments) and not any(
            a and a.name in self.quantities for a in arguments
        )
        has_same_arguments = (
            len({other.arguments for other in self.applications[application.name]}) == 1
        )
        return (
            is_loss(application.name)
            and application.name not in self.model_functions
            and has_input_arguments
            and (has_same_arguments or application.name in self.names)
        )

    def _resolve_opaque(self, application: Apply) -> Term:
        """Resolve an undefined f as any differentiable function, or as a standard activation."""
        name = application.name
        order = application.order + (name != "Φ")
        if name in ("Φ", "φ") and order < 2 and not application.indices and self._is_phi_normal():
            return desugar_normal_distribution(application.arguments[0], order)
        if name.lower() == "gelu" and not application.indices:
            self.choices.pick(self.span, name, "exact-gelu")
            name = "gelu"
        if get_stem(name) in FUNCTION_STEMS and not application.indices:
            mentioned_activations = [
                interpretation
                for interpretation in ("sigmoid", "tanh", "identity")
                if interpretation in self.statements.topics
            ]
            interpretations = [
                f"activation-{interpretation}" for interpretation in mentioned_activations
            ] or ["possible-activation"]
            interpretation = self.choices.pick(self.span, name, "any-function", *interpretations)
            is_sigma_used = "σ" in self.templates or "σ" in self.names
            sigmoid = "sigmoid" if is_sigma_used else "σ"
            name = {
                "any-function": name,
                "activation-tanh": "tanh",
                "activation-identity": "id",
            }.get(interpretation, sigmoid)
        return Call(name, application.indices, application.arguments[0], application.order)

    def _is_phi_normal(self) -> bool:
        """Choose whether the undefined Φ and φ are the normal distribution and its density."""
        if not self.applications.get("Φ") or "Φ" in self.definitions:
            return False
        is_normal = "normal" in self.statements.topics or self.has_gelu_product
        interpretations = ("any-phi", "normal-distribution")[:: -1 if is_normal else 1]
        return self.choices.pick(self.span, "Φ", *interpretations) == "normal-distribution"

    def _create_arguments_error(self, name: str) -> ReadError:
        return self.span.create_error("other-arguments", name=name)

    def _instantiate_template(self, template: _Template, application: Apply) -> Term:
        """Instantiate `template` for `application`.

        If h is defined from x, `h(x^(i))` is the entry `h^(i)`, and `h(2x)` is the body of h with
        2x substituted for x.
        """
        pairs = list(zip(template.parameters, application.arguments, strict=False))
        names = [(_get_parameter(parameter), _get_parameter(actual)) for parameter, actual in pairs]
        parameter_stems = {get_stem(parameter.name) for parameter, _ in names if parameter}
        if application.arguments == tuple(map(self._resolve_function_call, template.parameters)):
            return _create_entry(application)
        argument_entries = [_get_parameter(argument) for argument in application.arguments]
        if all(
            entry and get_stem(entry.name) in parameter_stems for entry in argument_entries
        ) and all(
            parameter and actual and split_name(parameter.name).word == split_name(actual.name).word
            for parameter, actual in names
            if parameter and actual and get_stem(parameter.name) == get_stem(actual.name)
        ):
            return _create_entry(application)
        name = template.entry.name
        body = template.body
        uses_all_parameters = body and all(
            parameter and parameter.name in collect_names(body) for parameter, _ in names
        )
        if (
            not body
            or not uses_all_parameters
            or len(pairs) != len(application.arguments)
            or name in self.inlining_stack
        ):
            if is_loss(name) and all(map(_is_bare_parameter, application.arguments)):
                return template.entry  # `J(θ)` after `J(θ_0, θ_1)`, or `L(w, b)` after `L(ŷ, y)`
            raise self._create_arguments_error(name)
        bindings = {
            parameter.name: (parameter, actual)
            for (parameter, _), (_, actual) in zip(names, pairs, strict=True)
            if parameter
        }

        calls = {parameter: actual for parameter, actual in pairs if isinstance(parameter, Apply)}

        def substitute_parameter(term: Term) -> Term:
            if term in calls:
                return calls[term]
            if not isinstance(term, Var) or term.name not in bindings:
                return term
            parameter, actual = bindings[term.name]
            extra_indices = term.indices[len(parameter.indices) :]
            return Select(actual, extra_indices) if extra_indices else actual

        index_substitutions = dict(zip(template.entry.indices, application.indices, strict=False))
        body = substitute_symbols(
            body, {s: index for s, index in index_substitutions.items() if isinstance(s, Symbol)}
        )
        body = _rename_bound_indices(
            body, frozenset().union(*(actual.free_symbols for actual in application.arguments))
        )
        self.inlining_stack.append(name)
        try:
            body = rewrite_terms(rewrite_terms(body, substitute_parameter), self.resolve_term)
        finally:
            self.inlining_stack.pop()
        if (
            sum(1 for _ in zip(body.walk(), range(MAX_TEMPLATE_SIZE), strict=False))
            == MAX_TEMPLATE_SIZE
        ):
            raise self.span.create_depth_error()
        return body

    def _resolve_function_call(self, term: Term) -> Term:
        is_call = isinstance(term, Apply) and term.name in self.functions
        return self.resolve_term(term) if is_call else term


def _create_entry(application: Apply) -> Var:
    """Return `application` as an entry. If unindexed, it takes its arguments' sample index."""
    name, indices = application.name, application.indices
    for argument in () if indices else application.arguments:
        entry = _get_parameter(argument)
        bound_indices = [argument.index] if isinstance(argument, Tabulate) else []
        if (
            entry
            and entry.indices
            and entry.indices[0] not in bound_indices
            and not (get_stem(entry.name) in PARAMETER_STEMS and is_loss(name))
            and entry.indices[0].free_symbols
        ):
            has_superscript_index = split_name(entry.name).has_superscript_index
            name = (
                str(split_name(name)._replace(has_superscript_index=True))
                if has_superscript_index
                else name
            )
            return Var(name, entry.indices[:1])
    return Var(name, indices)


def _localize_parameter(formula: ResolvedFormula, quantities: set[str]) -> ResolvedFormula:
    """Make the argument a local scalar if `formula` is only about a function."""
    left = formula.sides[0].term
    call = left.body if isinstance(left, Gradient) else left
    if not isinstance(call, Call) or not isinstance(argument := call.argument, Var):
        return formula
    entries = set(formula.find_nodes(Var)) - {argument}
    if argument.indices or any(e.name in quantities or e.indices for e in entries):
        return formula
    if isinstance(left, Gradient) and left.variable is not argument and argument.name in quantities:
        return formula
    local = Var(argument.name + LOCAL_SUFFIX, ())
    return formula.map(lambda term: local if term is argument else term)


def _rename_bound_indices(term: Term, free_indices: frozenset[Symbol]) -> Term:
    """Rename the sum indices in `term` that would capture one of `free_indices`."""

    def rename_index(part: Term) -> Term:
        if isinstance(part, (Sum, VectorCall)) and part.over.index in free_indices:
            return rename_bound_symbol(part, generate_fresh_symbol(part.over.index, free_indices))
        return part

    return rewrite_terms(term, rename_index)

"""A context that covers every form of name, and a Hypothesis strategy for terms in it."""

from hypothesis import strategies as st

from proofs.formulas.algebra.activations import define_activation
from proofs.kernel.context import Context
from proofs.kernel.declarations import declare_array, declare_function
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Partial,
    Pow,
    Range,
    Sum,
    Symbol,
    Var,
    VectorCall,
    as_term,
    generate_fresh_symbol,
    rename_bound_symbol,
)

i, j, k, l, p, u = map(Symbol, "ijklpu")
n, m, depth, samples = (Var(name, ()) for name in "nmLP")
SCALARS = ["a", "b", "c", "d", "E", "η", "ŷ", "W̃", "w1", "lambda", "dE", "db", "E_total", "b^(2)"]


def create_entry(name, *indices):
    return Var(name, tuple(map(as_term, indices)))


def create_call(name, argument, *indices, order=0):
    return Call(name, indices, as_term(argument), order)


def _build_network_context():
    context = Context()
    for size in "nmLP":
        context = declare_array(context, size, minimum=1)
    context = declare_array(context, "N", (Range(l, ZERO, depth),), minimum=1)
    inputs, outputs, rows = Range(i, ONE, n), Range(j, ONE, m), Range(p, ONE, samples)
    layers, units, previous_width = (
        Range(l, ONE, depth),
        Range(j, ONE, create_entry("N", l)),
        create_entry("N", l - 1),
    )
    arrays = {
        **dict.fromkeys(SCALARS, ()),
        "x": (inputs,),
        "net": (outputs,),
        "t": (rows, outputs),
        "y": (rows, outputs),
        "w": (outputs, inputs),
        "w_new": (outputs, inputs),
        "Δθ^(2)": (outputs,),
        "w^(1)": (outputs, inputs),
        "w^": (layers, units, Range(i, ONE, previous_width)),
        "δ^": (layers, rows, units),
        "net^": (layers, rows, units),
    }
    for name, axes in arrays.items():
        context = declare_array(context, name, axes)
    context = declare_function(context, "f")
    context = declare_function(context, "g", (layers,))
    context = declare_function(context, "ℓ", (rows,), takes_vector=True)
    return define_activation(define_activation(context, "sigmoid"), "tanh")


NETWORK = _build_network_context()

letters = st.sampled_from([i, j, k, l, p, Symbol("i′"), Symbol("μ")])
indices = letters | st.sampled_from(
    [ZERO, ONE, Num(12, 0), n, l + 1, l - 1, 2 * i, create_entry("N", l)]
)
ranges = st.builds(
    Range, letters, st.sampled_from([ONE, ONE, ZERO, l + 1]), st.sampled_from([n, m, depth - 1])
)
entries = st.sampled_from(sorted(NETWORK.arrays)).flatmap(
    lambda name: st.builds(
        Var, st.just(name), st.tuples(*[indices for _ in NETWORK.arrays[name].axes])
    )
)


def _rename_bound_symbols(term):
    """Rename bound symbols as the printers do, recursively: a new name may clash in a subterm."""
    if isinstance(term, Sum | VectorCall):
        term = rename_bound_symbol(term, generate_fresh_symbol(term.over.index, term.free_symbols))
    return term.map(_rename_bound_symbols)


def _build_compound_terms(parts):
    operands = st.lists(parts, min_size=2, max_size=4).map(tuple)
    functions = st.sampled_from(["exp", "log", "sqrt", "step", "sin", "cos", "arctan", "erf"])
    orders, optional_indices = st.integers(0, 2), st.none() | indices
    return st.one_of(
        st.builds(Add, operands),
        st.builds(Mul, operands),
        st.builds(Neg, parts),
        st.builds(Div, parts, parts),
        st.builds(Pow, parts, st.integers(-2, 12)),
        st.builds(Partial, parts, entries),
        st.builds(Sum, ranges, parts, optional_indices).map(_rename_bound_symbols),
        st.builds(Call, functions, st.just(()), parts, st.just(0)),
        st.builds(Call, st.sampled_from(["f", "σ", "tanh"]), st.just(()), parts, orders),
        st.builds(Call, st.just("g"), st.tuples(indices), parts, orders),
        st.builds(
            VectorCall, st.just("ℓ"), st.tuples(indices), ranges, parts, optional_indices
        ).map(_rename_bound_symbols),
    )


_numbers = st.builds(Num, st.integers(0, 120), st.integers(0, 2)) | st.just(as_term(1) / 2)
terms = st.recursive(
    entries | _numbers | letters | st.builds(Delta, indices, indices),
    _build_compound_terms,
    max_leaves=10,
)

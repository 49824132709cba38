"""The roles that the names of functions, parameters and results suggest."""

import re
from functools import cache

FORWARD_NAME = re.compile(r"feed_?forward|forw(ard)?|fprop|fwd|^fp$", re.IGNORECASE)
PREDICTION_NAME = re.compile(
    r"__call__|_?(call|predict|infer|evaluate|calculate|compute|query|run|think|activate|propagate)"
    r"(_?(proba|output)\w*)?",
    re.IGNORECASE,
)
BACKWARD_NAME = re.compile(
    r"back_?(wards?|pro[bp](\w*gat(e|ion))?|pass)|bprop|bwd|^_?(back|bp)$", re.IGNORECASE
)
GRADIENT_FUNCTION_NAME = re.compile(r"_?((compute|calc|get)\w*?_?)?grad(ient)?s?", re.IGNORECASE)
TRAINING_NAME = re.compile(
    r"^(?!.*(split|transform|load|plot|read|rate|get_|set_|save|print|show))"
    r".*(train|fit|sgd|descent|learn|(opt|min)imi[sz]e$|model$)",
    re.IGNORECASE,
)
LOSS_NAME = re.compile(r"loss|cost|entropy|^_?(\w+_)?(mse|bce|error)$|squared", re.IGNORECASE)
UPDATE_NAME = re.compile(r"update|step$|apply_?grad|de[s]?cent", re.IGNORECASE)
PENALTY_NAME = re.compile(
    r"regulari|(?<!lr_)(?<!rate_)decay(?!_?(rate|step))|penalt"
    r"|(?<![a-z])(reg|l[12]|lamb?da?|lmbda)(?![a-z])",
    re.IGNORECASE,
)
RATE_NAME = re.compile(r"(\b|_)(lr|eta|alpha|learn\w*|\w*rate)(\d|_\w+)?$", re.IGNORECASE)
RESET_NAME = re.compile(r"(zero|reset|clear)_?grad", re.IGNORECASE)
SETUP_NAME = re.compile(
    r"_?((?<![a-z])(add|use$)|init(?!__)|build|compile|create|setup|set_?(loss|opt|input_shape))",
    re.IGNORECASE,
)
ACTIVATION_NAME = re.compile(r"sigm|logistic|tanh|relu|softmax", re.IGNORECASE)
DERIVATIVE_AFFIX = re.compile(r"deriv|prime|grad|diff|back|^d(?!ense)|_d(er)?$", re.IGNORECASE)

_COUNT = r"(n|nb|num|no|number|fan|dim|size)_?(of_)?"
_SIZE = r"_?(size|dim|node|neuron|unit|feat|count|layer|num|len|n$|(?<=_)d$)\w*"
# The first pattern that matches the whole name gives its role.
_ROLES = {
    "flag": r"(is_?)?train(ing|able)?(_?(mode|flag|flg))?|requires?_grad",
    "seed": r"(random_)?seed|random_state",
    "generator": r"rng|rand(om)?_?gen\w*",
    "text": r"(\w+_)?(path|file|dir|directory|filename)|name",
    "switch": r"verbose|(load|save|plot|print|show|is)_\w+",
    "epochs": r".*(epoc|iter|steps).*",
    "batch-size": r".*batch_?size|batch_?len|n_?samples|m",
    "optimizer": r"optim(i[sz]er)?|opt",
    "fraction": r"(p_?)?(drop|keep).*|p|prob(ability)?|.*_prob|.*ratio",
    "rate": r".*rate|lr|eta|alpha|step_?size|momentum|reg.*|l[12].*|lamb?d.*|lmbda|.*decay|lr_.*",
    "epsilon": r"eps.*|tol.*",
    "stride": r"strides?(_\w+)?|pool.*",
    "padding": r"pad.*",
    "kernel-size": r"(kernel|filter|window)_?(size|width|height|shape|dim|[hw])|k_?size"
    r"|(height|width|[hw])_(kernel|filter)",
    "input-shape": r"(in(pu?t)?|image|img)_?shape|shape_?in(put)?",
    "output-shape": r"out(put)?_?shape|shape_?out(put)?",
    "channels": rf"(in(put)?_?|{_COUNT})?(channels?|ch)(_in)?|in(put)?_?depth|c_?in",
    "filters": rf"{_COUNT}(filters?|kernels?)|(layer_)?depth|c_?out|.*heads"
    r"|out(put)?_?(channels?|depth|ch)",
    "hidden-size": rf"({_COUNT})?hid(den)?\d?({_SIZE}|s|_channels)?|n_?h\d?|h{_SIZE}"
    r"|emb.*(dim|size)|width",
    "input-size": rf"{_COUNT}(in(put)?s?|x|i|features?|model)({_SIZE})?|(in(put)?s?|features?|x|i)"
    rf"{_SIZE}|dim|vocab.*|num_embeddings",
    "output-size": rf"{_COUNT}(out(put)?s?|y|o|class(es)?|labels|neurons?|units?|nodes)({_SIZE})?"
    rf"|(out(put)?s?|y|o){_SIZE}|units|(neuron?|unit|node)s?_?(num|count)",
    "sizes": r"\w*(sizes|dims|dimensions)|(layers?|net\w*)_?(size|dim|shape|conf\w*|struct\w*)"
    r"|layers?_?(neurons|nodes|units|widths)|(neurons|nodes|units)_?per_?layer"
    r"|arch\w*|structure|topology|neurons|nodes|shape",
    "layers": r"layers?(_list)?|modules",
    "model": r"model|net(work)?|nn|mlp",
    "activation": r"\w*activ(ation|ate)?_?(f\w*|type|name|prime|deriv\w*|grad)|\w*activation"
    r"|(\w+_)?act(_\w+)?|nonlinearity",
    "loss": r"(d_?)?(loss|cost)(_?(f\w*|type|name|prime|deriv\w*|grad))?|criterion",
    "dataset": r"((train(ing)?|test|val\w*|sample)_?)?(data(set)?|set|samples|patterns|examples)"
    r"|(mini_?)?batch",
    "gradients": r"(grad(ient)?s|deltas|nablas?)(_\w*)?",
    "upstream": r"d(_|[a-z]\d*$|[a-z]_?next|out|val|log|l|act|score|top|next|in|pred|h).*"
    r"|.*(grad|err|upstream|delta).*",
    "output": r"out(put)?s?|a[\dl]?|y_?(hat|pred\w*|out)|pred(ict\w*)?s?|probs?|probabilities"
    r"|logits|scores|x_?hat|(x_)?recon\w*",
    "targets": r"((train|test|val|batch|true|one_?hot)_?)?[yt]"
    r"(s|_?(tr|va|te|train|true|batch|val|test|one_?hot|real|data|targ)\w*)?"
    r"|.*(target|label|expected|desired|actual|truth)\w*|train\w*_outputs?",
    "cache": r"\w*(cache|ctx|memory)\w*",
    "parameters": r"(\w+_)?param(eter)?s?(_values)?|config|cfg",
    "weights": r"w(\d|[a-z]{1,2}|_\w+)?|\w*weights?\w*|filters?|kernels?|theta\d?|u|v",
    "bias": r"b(\d|[a-z]|_\w+)?|\w*bias\w*|gamma|beta|scale|shift|[hc](_?prev|_?0)|prev_[hc]",
    "indices": r"ind(ex|ices)|idx|(\w+_)?ids|tokens",
    "input": r"(\w+_)?x([st]|\d|_\w+|tr(ain)?|val?|te(st)?)?|\w*input\w*|inp"
    r"|(\w+_)?(features?|images?|img)|z|a(_\w+|prev)|h|ip",
    "size": r"(n|num)(_\w+)?|\w*(size|dim|count|len(gth)?)",
}


@cache
def get_role(name: str) -> str:
    """Return the role of a value that is called `name`, or the empty string."""
    name = name.lstrip("_")
    return next((role for role, text in _ROLES.items() if re.fullmatch(text, name, re.I)), "")


def normalize_name(name: str) -> str:
    return re.sub("_curr(ent)?$|_", "", name).lower()

"""Calls to the function under test, with plain data in and out. As a script, the worker process.

It imports little from `proofs`, so it starts quickly, and it never receives the expected results.
"""

import ast
import dis
import faulthandler
import inspect
import json
import os
import pickle
import sys
import time
import traceback
import types
import warnings
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from operator import methodcaller
from typing import Any
lazy import asyncio
lazy from unittest.mock import MagicMock  # slow to import, and rarely needed

import numpy as np

ARGUMENT_NAMES = ("weights", "biases", "x", "t")
Message = dict[str, Any]
_RAISE_OPCODE = dis.opmap["RAISE_VARARGS"]
WALL_TIME_FACTOR = 10  # a process that waits is stopped after this multiple of the timeout


def call_function(function: Callable[..., Any], request: Message, file: str) -> Message:
    """Call `function` on copies of `request["arguments"]`, and return the reply.

    The reply has "seconds", and either "error" or both "value" and "modified_arguments", a list of
    names. The line number of an error refers to `file`.
    """
    originals = request["arguments"]
    copy_array = methodcaller("tolist" if request["uses_lists"] else "copy")
    arguments = [
        [*map(copy_array, originals[0])],
        [*map(copy_array, originals[1])],
        copy_array(originals[2]),
        copy_array(originals[3]),
    ]
    start = time.process_time()
    rate = [] if request["rate"] is None else [request["rate"]]
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*arguments, *rate)
            value = _to_plain_data(result)
        final_arguments = _to_plain_data(arguments)
    except (Exception, SystemExit) as error:
        return {"error": _serialize_error(error, file), "seconds": time.process_time() - start}
    modified_names = [
        name
        for name, *pair in zip(ARGUMENT_NAMES, originals, final_arguments, strict=True)
        if _is_modified(*pair)
    ]
    # As opposed to None or the loss.
    returns_collection = isinstance(result, (Sequence, Mapping, Iterator))
    if not returns_collection and (request["returns_updated"] or "weights" in modified_names):
        value = final_arguments[:2]  # updated in place, possibly by a zero step
    return {
        "value": value,
        "modified_arguments": modified_names,
        "seconds": time.process_time() - start,
    }


def decode_reply(line: bytes) -> Message:
    """Decode the JSON reply `line`. Unlike unpickling, this executes no code.

    Arrays are encoded as base64 bytes, because decimal text would be slow.
    """

    def decode_array(message: Message) -> Any:
        if "bytes" not in message:
            return message
        return np.frombuffer(b64decode(message["bytes"])).reshape(message["shape"])

    return dict(json.loads(line, object_hook=decode_array))


def _encode_array(array: np.ndarray) -> Message:
    return {"shape": array.shape, "bytes": b64encode(array.tobytes()).decode()}


def _is_modified(old: Any, new: Any) -> bool:
    if isinstance(old, list):
        return len(old) != len(new) or any(map(_is_modified, old, new, strict=True))
    return not np.array_equal(old, new)


def list_argument_counts(function: Callable[..., Any]) -> list[int]:
    """Return which of the argument counts 4 and 5 `function` accepts."""
    counts = []
    for count in (4, 5):
        with suppress(TypeError, ValueError):
            inspect.signature(function).bind(*range(count))
            counts.append(count)
    return counts


def _to_plain_data(value: Any) -> Any:
    """Convert `value` to floats in nested lists and arrays. Other objects become type names."""
    if type(value) is float or value is None:
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.array(value, float)
    if hasattr(value, "tolist") and not isinstance(value, np.floating):
        return _to_plain_data(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping)):
        return [_to_plain_data(item) for item in value]
    return float(value) if hasattr(value, "__float__") else type(value).__name__


def _serialize_error(error: BaseException, file: str) -> Message:
    frames = list(traceback.walk_tb(error.__traceback__))
    lines: list[int | None] = [line for frame, line in frames if frame.f_code.co_filename == file]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, text = [error.lineno], error.msg
    return {
        "kind": "MemoryError" if isinstance(error, MemoryError) else type(error).__name__,
        "text": text[:300],
        "line": lines[-1] if lines else None,
        "is_explicit": any(
            frame.f_code.co_filename == file
            and frame.f_code.co_code[frame.f_lasti] == _RAISE_OPCODE
            for frame, _ in frames[-1:]
        ),
    }


def _create_mock_shell() -> Any:
    """Return a stub for `get_ipython()`, which an exported notebook calls for its magics."""
    return MagicMock()


def _load_function(request: Message) -> tuple[Any, Message]:
    """Execute `request["source"]`. Return the requested function, or None, and the reply."""
    file = request["file"]
    module = sys.modules["submission"] = types.ModuleType("submission")
    vars(module).update(__file__=file, display=print, get_ipython=_create_mock_shell)
    sys.argv = [file]
    # Append, so that a sibling file such as random.py shadows no standard module.
    sys.path.append(os.path.dirname(file))
    try:
        code = compile(request["source"], file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(result := eval(code, vars(module))):
            asyncio.run(result)
    except (Exception, SystemExit) as error:
        return None, {"error": _serialize_error(error, file)}
    function: Any = module
    for name in request["function"].split("."):
        function = getattr(function, name, None)
    if callable(function):
        return function, {"argument_counts": list_argument_counts(function)}
    functions = {
        name: member for name, member in vars(module).items() if inspect.isfunction(member)
    }
    return None, {
        "other_functions": [
            name for name, member in functions.items() if list_argument_counts(member)
        ]
    }


def _analyze_program(request: Message) -> tuple[Sequence[Any], Message]:
    """Check `request["program"]` against its own forward pass. Return the claims and the reply."""
    sys.path.insert(0, request["package_root"])
    from proofs.grading.code.programs.analysis import analyze_program

    sys.argv = [request["file"]]
    try:
        arguments = (request[key] for key in ("program", "file", "timeout", "driver"))
        finding = analyze_program(*arguments)
        return finding.claims, {"finding": asdict(replace(finding, claims=()))}
    except Exception as error:
        return (), {"internal_error": repr(error)}


def _trace_claims(claims: Sequence[Any]) -> Message:
    """Return the reply with the computation of each of `claims`, or with why one has none."""
    from proofs.grading.code.tracing.computation import trace_computation

    try:
        return {"computations": [asdict(trace_computation(claim)) for claim in claims]}
    except Exception as error:
        return {"error": _serialize_error(error, "")}


def _serve_requests() -> None:
    """Read pickled requests from standard input, and write one line of JSON in reply to each."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_fd = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1):  # discard the submission's output, and give it empty input
        os.dup2(null_fd, fd)
    function: Any = None
    file = ""
    claims: Sequence[Any] = ()
    while requests.peek():
        request = pickle.load(requests)
        # The parent enforces the timeout. This ends an infinite loop if the parent was killed.
        max_seconds = 2 * WALL_TIME_FACTOR * request["timeout"] + 5
        faulthandler.dump_traceback_later(max_seconds, exit=True, file=null_fd)
        reply: Message = {}
        if "program" in request:
            claims, reply = _analyze_program(request)
        elif "trace" in request:
            reply = _trace_claims(claims)
        elif "source" in request:
            file, start = request["file"], time.process_time()
            function, reply = _load_function(request)
            reply["seconds"] = time.process_time() - start
        elif "arguments" in request:
            reply = call_function(function, request, file)
        faulthandler.cancel_dump_traceback_later()
        replies.write(json.dumps(reply, default=_encode_array).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    _serve_requests()
    os._exit(0)  # without waiting for any thread that the submission started

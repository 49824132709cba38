"""Time whole processes, and compare them with `import sympy` and plain SymPy on one gradient.

    pip install . && python tests/benchmarks/prove.py [--rows REGEX] [--repeat COUNT]

The commands run in alternation. Each row has the median wall time, its ratio to `import sympy`, the
median peak memory, and the minimum processor time with its ratio. Bytecode is compiled; no result
is cached. The processor time includes that of worker processes.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

PLAIN_SYMPY = """
from sympy import *
i, j, k, a, b = symbols("i j k a b", integer=True)
n, q, m = symbols("n q m", integer=True, positive=True)
x, t, v, w = map(IndexedBase, "xtvw")
f = Function("f")
y = f(Sum(w[k, j] * f(Sum(v[j, i] * x[i], (i, 1, n))), (j, 1, q)))
simplify((Sum((t[k] - y) ** 2, (k, 1, m)) / 2).diff(v[a, b]).doit())
"""
CORE_THEOREMS = """activation-derivatives threshold-as-weight linear-system linear-collapse xor
delta-rule output-deltas backprop"""
RUN_PYTEST = "import pytest; raise SystemExit(pytest.main())"
THEOREM_TESTS = ["-n0", "-m", "not slow", str(Path(__file__).resolve().parents[1] / "theorems")]
BASELINE = "import sympy"
COMMANDS = {
    BASELINE: ["-c", "import sympy"],
    "nnproofs --help": ["-m", "proofs", "--help"],
    "nnproofs prove": ["-m", "proofs", "prove"],
    "nnproofs prove, the core eight": ["-m", "proofs", "prove", *CORE_THEOREMS.split()],
    "proofs.prove, on each": ["-c", "import proofs; [*map(proofs.prove, proofs.THEOREMS)]"],
    "nnproofs prove backprop": ["-m", "proofs", "prove", "backprop"],
    # `main` is the executable without the call to `gc.freeze` in `run`.
    "nnproofs prove backprop, without gc.freeze": [
        "-c",
        "from proofs.cli import main; main()",
        "prove",
        "backprop",
    ],
    "plain SymPy, one gradient": ["-c", PLAIN_SYMPY],
    **{
        f"nnproofs derive, {depth} hidden": [
            "-m",
            "proofs",
            "derive",
            "--hidden-layers",
            str(depth),
        ]
        for depth in (1, 10, 100)
    },
    "nnproofs docs, as HTML": ["-m", "proofs", "docs", "pages", "--format", "html"],
    "nnproofs test": ["-m", "proofs", "test"],
    # These two rows measure the call to `gc.freeze` in tests/support/catalogue.py.
    "pytest tests/theorems": ["-c", RUN_PYTEST, *THEOREM_TESTS],
    "pytest tests/theorems, without gc.freeze": [
        "-c",
        f"import gc; gc.freeze = lambda: None; {RUN_PYTEST}",
        *THEOREM_TESTS,
    ],
}


def measure_process(arguments, directory):
    """Run `python arguments`, and return its wall seconds, peak megabytes and processor seconds."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=directory,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, megabytes, usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", default="", metavar="REGEX", help="select rows by name")
    parser.add_argument("--repeat", type=int, default=5, metavar="COUNT", help="runs of each row")
    options = parser.parse_args()
    measurements = {
        name: [] for name in COMMANDS if name == BASELINE or re.search(options.rows, name)
    }
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(options.repeat):
            for name, runs in measurements.items():
                runs.append(measure_process(COMMANDS[name], directory))
    baseline = median(wall_time for wall_time, _, _ in measurements[BASELINE])
    processor_baseline = min(seconds for _, _, seconds in measurements[BASELINE])
    for name, runs in measurements.items():
        wall_times, megabytes, processor_times = zip(*runs, strict=True)
        seconds = median(wall_times)
        print(
            f"| {name} | {seconds:.2f} s | {seconds / baseline:.1f} | {median(megabytes):.0f} MB "
            f"| {min(processor_times):.2f} s | {min(processor_times) / processor_baseline:.1f} |"
        )


if __name__ == "__main__":
    main()

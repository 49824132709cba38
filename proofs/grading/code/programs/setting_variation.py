"""The verdict on a training loop at the settings that its script does not select."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.names import LOSS_NAME, PENALTY_NAME
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.setting_literals import Setting, list_settings

Changes = dict[Setting, object]
_MAX_STEP_COUNT = 500_000  # for all settings, without the searches for a line
_MAX_SETUP_STEP_COUNT = 20_000
_MAX_SEARCH_COUNT = 2
_ACTIVATION = re.compile(r"(?i)\w*(elu|tanh|sigm|logistic|swish|silu|softplus)\w*")
_LINEAR_OUTPUT = re.compile(r"(?i)linear|identity|none")
_PROBABILITY_OUTPUT = re.compile(r"(?i)softmax|sigmoid|logistic")
_ENTROPY = re.compile(r"(?i)entrop|log|nll|\b[bc]?ce\b")
# Another option, such as feedback alignment, may depart from the gradient on purpose.
_STANDARD_OPTION = re.compile(
    rf"{_ACTIVATION.pattern}|{LOSS_NAME.pattern}|act|opt|adam|rms|nester|bias|norm|drop|clip|reg"
)
_DIFFERENCES = ("no-loss-fits", "unequal-rates", "unknown-optimizer", "not-repeatable")


def list_executed_sites(trace: Trace) -> set[Site]:
    return {*trace.scopes, *(event.site for event in trace.events)}


class SettingVariation:
    """Checks the iteration of `trace`, a run from the start that has passed, with other settings.

    `check` returns the finding for an iteration. `checked_sites` are those that have passed, and
    those that pass here are added.
    """

    def __init__(
        self,
        program: Program,
        trace: Trace,
        check: Callable[[RunOptions], Finding | None],
        checked_sites: set[Site],
    ) -> None:
        assert trace.options.loop
        self.program, self.trace, self.check = program, trace, check
        self.checked_sites = checked_sites
        max_length = max(max(array.shape, default=1) for array in trace.before.values())
        self.settings = list_settings(program.source, trace.options.loop[2:], max_length)
        activations = [
            item
            for item in self.settings
            if any(_ACTIVATION.fullmatch(str(value)) for value in (item.value, *item.alternatives))
        ]
        named = [item for item in activations if re.search("out|last|final", item.name)]
        unnamed = sorted(activations, key=lambda item: item.position)[1:]
        # The activation of the output layer goes with the loss, so it is not varied alone.
        self.output = next(iter(named + unnamed[::-1]), None)

    def extend_finding(self, result: Finding) -> Finding:
        """Return `result` with the branches of other settings, or else the failure of one."""
        failures: list[tuple[Changes, Finding]] = []
        with self.program.budget.limit_steps(_MAX_STEP_COUNT):
            for changes, finding in self._iter_findings():
                if finding.verdict == "right":
                    result = replace(result, branches=result.branches + finding.branches)
                    continue
                failures.insert(0 if finding.is_partly_right else len(failures), (changes, finding))
                if finding.is_partly_right and not any(item.is_penalty for item in changes):
                    break
        differences = [c for c, f in failures if f.verdict == "wrong" or f.reason in _DIFFERENCES]
        for changes in differences[:_MAX_SEARCH_COUNT]:
            options = replace(self._apply_changes(changes), passed_sites=self.checked_sites)
            if (other := self.check(options)) and (
                other := self._interpret_failure(changes, other)
            ):
                return replace(
                    other, notes=other.notes | {"other-settings": _format_changes(changes)}
                )
        text = "; ".join(_format_changes(changes) for changes, _ in failures)
        notes = {"unconfirmed-settings": text} if failures else {}
        return replace(result, notes=result.notes | notes)

    def _apply_changes(self, changes: Changes) -> RunOptions:
        literals = tuple((item.position, changes.get(item, item.value)) for item in self.settings)
        # Another setting may select another loop, and train to the end.
        step_count = 2 * self.trace.start_step_count + _MAX_SETUP_STEP_COUNT
        return replace(self.trace.options, literals=literals, max_start_step_count=step_count)

    def _iter_findings(self) -> Iterator[tuple[Changes, Finding]]:
        """Yield a finding for each change that takes effect, with no search for a line."""
        penalties: Changes = {}  # which stay on, so that each kind of penalty has an effect
        tried_sites, tried_options = set(self.checked_sites), set[object]()
        for setting in sorted(self.settings, key=lambda item: type(item.alternatives[0]) is str):
            for value in setting.alternatives if setting is not self.output else ():
                if isinstance(value, str) and value in tried_options:
                    continue
                changes = {setting: value}
                changes |= penalties if setting.is_penalty and isinstance(value, str) else {}
                trace = self.program.run_from_start(self._apply_changes(changes))
                sites = list_executed_sites(trace)
                is_new = not sites <= tried_sites or (
                    _is_number(value) and _has_other_result(self.trace, trace)
                )
                if _is_number(value) and setting.is_penalty:
                    penalties |= changes
                if trace.is_complete and is_new:
                    tried_sites |= sites
                    tried_options |= {value} - {"other"}
                    yield from self._check_combinations(changes, setting)

    def _check_combinations(
        self, changes: Changes, setting: Setting
    ) -> list[tuple[Changes, Finding]]:
        """Return the combination of `changes` with an output that passes, or else the first."""
        combinations, results = [changes], []
        if self.output and LOSS_NAME.search(setting.name):
            is_entropy = _ENTROPY.search(str(changes[setting]))
            pattern = _PROBABILITY_OUTPUT if is_entropy else _LINEAR_OUTPUT
            values = [item for item in self.output.alternatives if pattern.fullmatch(str(item))]
            index = int(bool(pattern.fullmatch(str(self.output.value))))
            combinations[index:index] = [changes | {self.output: value} for value in values]
        for combination in combinations:
            options = self._apply_changes(combination)
            with self.program.budget.disable_search():
                finding = self.check(options)
            if finding and finding.verdict == "right":
                self.checked_sites |= list_executed_sites(self.program.run(options))
                return [(combination, finding)]
            results += [(combination, finding)] if finding else []
        return results[:1]

    def _interpret_failure(self, changes: Changes, finding: Finding) -> Finding | None:
        """Return the finding for the program, or None if `changes` may not be meant for it."""
        trace = self.program.run(self._apply_changes(changes))
        setting, value = next(iter(changes.items()))
        is_wrong, mistake = finding.verdict == "wrong", finding.mistake or ""
        if not (is_wrong or finding.reason == "no-loss-fits"):
            return finding if finding.reason == "not-repeatable" and trace.has_empty_array else None
        # If the loss lacks a penalty, only its sign is not a matter of convention.
        is_penalty = setting.is_penalty or PENALTY_NAME.search(str(value))
        if is_penalty and _list_losses(self.trace) == _list_losses(trace):
            return finding if mistake == "wrong-sign" else None
        if _is_number(value):
            return finding
        is_standard = _STANDARD_OPTION.search(_format_changes(changes))
        new_sites = list_executed_sites(trace) - self.checked_sites
        is_local = any(site.node.lineno == finding.line for site in new_sites)
        is_activation = _ACTIVATION.fullmatch(str(value))
        if finding.is_partly_right:  # the output layer confirms the loss
            if is_standard and (is_local or is_activation or value is True):
                return finding
        else:
            # A simplified delta has a missing or an extra factor with another output or loss.
            text = " ".join(f"{site.name} {ast.unparse(site.node)}" for site in trace.scopes)
            is_coupled = mistake == "missing-derivative" or re.search(r"(?i)softmax|log\(", text)
            is_mismatch = is_coupled and mistake.startswith(("missing", "extra"))
            if is_standard and is_local and not is_mismatch:
                return finding
            if is_coupled or not (is_wrong or LOSS_NAME.search(setting.name)):
                return None
        values = {"names": ", ".join(finding.arrays)} | finding.values
        return Finding("undecided", "no-loss-fits", values)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _has_other_result(base: Trace, trace: Trace) -> bool:
    return any(
        array.ndim and not np.array_equal(array, trace.after.get(path, array))
        for path, array in base.after.items()
    )


def _list_losses(trace: Trace) -> set[bytes]:
    return {event.value.tobytes() for event in trace.events if event.site.role == "loss"}


def _format_changes(changes: Changes) -> str:
    return ", ".join(f"{setting.name}={value!r}" for setting, value in changes.items())

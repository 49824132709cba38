"""The verdict on a function, from the findings of the scripts that call it."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from proofs.grading.code.programs.arrays import IMAGE_CHOICE
from proofs.grading.code.programs.call_planning import (
    LOGITS_CHOICE,
    OPERAND_CHOICE,
    UPSTREAM_CHOICE,
    create_plan,
)
from proofs.grading.code.programs.call_search import (
    INPUT_CHOICE,
    BroadcastError,
    CallSearch,
    Choice,
    Script,
    UnknownArgumentError,
)
from proofs.grading.code.programs.drivers import DriverFamily
from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.generators import TANH_OUTPUT_SLOPE
from proofs.grading.code.programs.gradients import check_gradients, record_driver
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.names import DERIVATIVE_AFFIX, PENALTY_NAME, get_role
from proofs.grading.code.programs.penalties import PENALTY_CHOICE
from proofs.grading.code.programs.recorder import RunOptions, Trace

_MAX_SCRIPT_COUNT = 4
_MAX_BINDING_COUNT = 8
_MAX_LAYOUT_COUNT = 3
_MAX_ALTERNATIVE_STEP_COUNT = 150_000
_MAX_VARIATION_STEP_COUNT = 350_000
_BATCH_TEXT = re.compile(r"axis|batch|[Dd]ropout|\.(sum|mean)\(0")
_OPEN_GUESSES = (UPSTREAM_CHOICE, LOGITS_CHOICE)
_DERIVATIVE_MISTAKES = ("wrong-derivative", "missing-derivative")
_UNINFORMATIVE_REASONS = ("shape-changes", "not-repeatable", "no-loss", "zero-gradient")


class _BackwardCallError(Exception):
    """The backward pass raises, or its gradients are unusable, where the forward pass works."""


def _list_other_bindings(script: Script, finding: Finding) -> list[tuple[Choice, str]]:
    """Return the changes of a guess or a convention of `script` that may overturn `finding`."""
    conventions = script.list_changes("convention") if finding.verdict == "wrong" else []
    if finding.is_partly_right:  # which confirms the output, the sign and the loss that it fits
        conventions = [
            (choice, value)
            for choice, value in conventions
            if choice.name not in ("output", "sign")
            and not script.phases[choice] == finding.loss == "loss"
        ]
    return script.list_changes("guess") + conventions


def _list_derivative_arguments(script: Script) -> list[str]:
    """Return the argument for each parameter that takes a derivative, empty if it is omitted."""
    return [
        value
        for choice, value in script.taken.items()
        if DERIVATIVE_AFFIX.search(choice.name.removesuffix("="))
        if value or re.fullmatch(r"\w*(deriv\w*|prime|grad)=", choice.name)
    ]


def _find_empty_gradient(script: Script) -> Finding | None:
    """Return the finding for an input gradient with no entries, as `[pad:-pad]` gives for 0."""
    returned = script.namespace.get("gradients")
    image = script.namespace.get(script.input_name, 0)
    attributes = getattr(script.namespace.get("model"), "__dict__", {})
    values = [value for name, value in attributes.items() if DERIVATIVE_NAME.search(name)]
    for value in [*values, *(returned if isinstance(returned, tuple) else [returned])]:
        if isinstance(value, np.ndarray) and not value.size and value.ndim == np.ndim(image) > 1:
            name, shapes = script.input_name, {"actual": value.shape, "expected": np.shape(image)}
            texts = {"name": name, **{key: str(shape) for key, shape in shapes.items()}}
            return Finding("wrong", "gradient-shape", texts, [name], mistake="wrong-shape")
    return None


def _report_conventions(script: Script, finding: Finding) -> Finding:
    """Return `finding`, with a note on each convention of `script` that a `right` depends on."""
    if finding.verdict != "right":
        return finding
    notes = dict(finding.notes)
    if script.supplied_derivatives:
        notes["supplied-derivatives"] = ", ".join(script.supplied_derivatives)
    if script.selection.get(OPERAND_CHOICE) == "output":
        notes["output-operand"] = ""
    if script.selection.get(LOGITS_CHOICE):
        notes["fused-softmax"] = ""
    return replace(finding, notes=notes)


@dataclass
class DriverChecker:
    """Checks functions through generated drivers. `failures` says why one could not be called."""

    program: Program
    options: RunOptions
    checked_lines: set[int]
    mark_checked: Callable[[Trace], None]
    check_training_loops: Callable[[], Iterator[Finding]]
    failures: dict[ast.AST, dict[str, str]] = field(default_factory=dict)
    called_classes: set[ast.ClassDef] = field(default_factory=set)  # with an inherited method
    has_passed_loss: bool = False  # which shows the sign of the gradients that losses return

    def check_family(self, family: DriverFamily) -> list[Finding]:
        """Return the findings of the first script that works, unless another contradicts them."""
        checked_lines = set(self.checked_lines)
        search = CallSearch(self.program, self.options, create_plan(family, self.program.source))
        findings: list[Finding] = []
        try:
            findings = self._search_findings(family, search)
        except _BackwardCallError as error:
            self.failures[family.function] = {"settings": str(error)}
        if family.is_optional and any(item.verdict == "undecided" for item in findings):
            findings = []
        if not findings:
            self.checked_lines &= checked_lines
        elif family.owner and family.is_inherited:
            self.called_classes.add(family.owner)
        return findings

    def search_other_settings(self, families: list[DriverFamily]) -> Finding | None:
        """Return a `wrong` finding for a layer that passes at its defaults, and not at others."""
        with (
            self.program.budget.limit_steps(_MAX_VARIATION_STEP_COUNT),
            suppress(_BackwardCallError),
        ):
            for family in families:
                if family.is_training or not family.has_settings:
                    continue
                search = CallSearch(
                    self.program, self.options, create_plan(family, self.program.source)
                )
                script = next(search.scripts, None)
                if script and script.comparison == "gradients" and script.list_changes("setting"):
                    finding = self._check_script(script)
                    if finding and finding.verdict == "right":
                        for finding in self._iter_variation_findings(search, script):
                            if finding.verdict == "wrong":
                                return finding
        return None

    def _search_findings(self, family: DriverFamily, search: CallSearch) -> list[Finding]:
        fallback: list[Finding] = []
        first: Script | None = None
        for script in islice(search.scripts, _MAX_SCRIPT_COUNT):
            first = first or script
            # If gradients have the wrong shape, an axis of length 1 would hide that.
            sizes = [
                v for c, v in script.selection.items() - first.selection.items() if c.kind == "size"
            ]
            if "1" in sizes or self._drops_batch(first, script) or script.has_unused_targets:
                continue
            finding = self._check_script(script)
            changes = [c for c in script.list_changes("guess") if c[0] in _OPEN_GUESSES]
            if script is first and script.comparison == "gradients":  # it may reduce more axes
                changes += [(INPUT_CHOICE, "N, T, D"), (INPUT_CHOICE, "N, C, H, W")]
            for choice, value in changes:
                if finding:
                    break
                other = search.run_plan({**script.selection, choice: value})
                finding = None if other.error else self._check_script(other)
                # That a layer gives no finding is no evidence that it is a network.
                if finding and (finding.verdict == "right" or other.comparison != "updates"):
                    script = other
                else:
                    finding = None
            if finding and finding.reason in _UNINFORMATIVE_REASONS:
                fallback = fallback or [finding] * (finding.reason != "shape-changes")
            elif finding:
                return self._confirm_finding(search, script, finding)
        if first or not (closest := search.closest):
            return fallback
        error = closest.error
        # Training may raise only after its first update, as when it evaluates the model.
        is_usable = closest.phase == "training" and not isinstance(error, BroadcastError)
        finding = self._check_script(closest) if is_usable and closest.body else None
        if finding and finding.verdict == "right":
            return [finding]
        self.failures[family.function] = (
            {"argument": str(error)}
            if isinstance(error, UnknownArgumentError)
            else {"error": f"{type(error).__name__}: {str(error)[:200]}"}
        )
        return []

    def _drops_batch(self, script: Script, other: Script) -> bool:
        """Return whether only `other` passes one sample, to code that is written for batches."""
        sources = [self.program.source, *self.program.imported_sources.values()]
        is_batched = any(map(_BATCH_TEXT.search, sources))
        return script.has_batch and not other.has_batch and is_batched

    def _check_script(self, script: Script, *, is_call_known: bool = False) -> Finding | None:
        if script.comparison == "updates":
            self.program.driver = script.source
            finding = next(self.check_training_loops(), None)
        else:
            options, trace = record_driver(self.program, self.options, script.source)
            finding = check_gradients(
                self.program,
                options,
                trace,
                is_call_known=is_call_known or script.is_call_known or script.comparison == "slope",
                allows_decay=not script.has_own_penalty,
                is_loss_layer=script.comparison == "loss-layer",
                is_sign_known=self.has_passed_loss,
            )
            if finding and finding.verdict == "right" and script.comparison == "gradients":
                finding = _find_empty_gradient(script) or finding
            if finding:
                self.has_passed_loss |= script.comparison == "loss-layer" and not finding.reason
                self.mark_checked(trace)
        return finding and replace(_report_conventions(script, finding), driver=script.source)

    def _confirm_finding(
        self, search: CallSearch, script: Script, finding: Finding
    ) -> list[Finding]:
        """Return the findings for `script`, given its own and those of other ways of calling."""
        if finding.verdict == "right":
            # Only the caller can show that a derivative is meant to take the activation's output.
            for name, source in script.supplied_derivatives.items():
                if source == TANH_OUTPUT_SLOPE:
                    reason, values = "derivative-convention", {"name": name}
                    return [Finding("undecided", reason, values, driver=finding.driver)]
            return [finding, *self._iter_variation_findings(search, script)]
        is_wrong = finding.verdict == "wrong"
        # A guess may be the cause, unless there is a repair that does not just undo two guesses.
        guess_count = len(
            {
                choice
                for choice, value in script.list_changes("guess")
                if choice.name != "output"
                or not search.run_plan({**script.selection, choice: value}).error
                # A number that the constructor accepts cannot spoil only some of the gradients.
                if script.phases[choice]
                or not (finding.is_partly_right and script.taken[choice].isdigit())
            }
        )
        guess_count += script.has_repaired_shapes
        is_certain = not guess_count or bool(
            finding.line and (guess_count == 1 or finding.mistake != "wrong-variable")
        )
        is_certain &= not self._is_guess_removed(script, finding)
        # The default of an optional derivative may be written for another activation.
        omits_derivative = "" in _list_derivative_arguments(script)
        is_certain &= not (omits_derivative and finding.mistake in (None, *_DERIVATIVE_MISTAKES))
        budget = self.program.budget
        # If no argument is in doubt, the difference is known before the other shapes are tried.
        is_known = finding.is_partly_right or (is_wrong and (script.is_call_known or finding.line))
        is_known = is_known and is_certain and not _list_other_bindings(script, finding)
        confirmed: tuple[Script, Finding] | None = None  # by a correct gradient and a repair
        with budget.suppress_timeout() if is_known else nullcontext():
            for choice, other in self._iter_alternatives(search, script, finding):
                alternative = None
                with budget.limit_steps(_MAX_ALTERNATIVE_STEP_COUNT):
                    alternative = self._check_script(other)
                is_matched = omits_derivative and choice.name == "activation"
                arrays = set(alternative.arrays if is_matched and alternative else ())
                if alternative and set() < arrays < set(finding.arrays):
                    located = self._check_script(other) or alternative
                    return self._confirm_finding(search, other, located)
                if alternative and alternative.is_partly_right and alternative.line:
                    confirmed = confirmed or (other, alternative)
                if alternative and alternative.verdict == "right":
                    # A layer averages over the wrong axis if its samples are meant to be columns.
                    is_layout = choice == INPUT_CHOICE and other.taken[choice] == "D, N"
                    is_layout &= script.comparison != "updates"
                    # A loss that never counts its samples may be written for one.
                    is_layout |= script.comparison == "loss-layer" and not (
                        other.has_batch or re.search(r"len\(|shape|mean", self.program.source)
                    )
                    is_open = choice.kind == "guess" or choice.name in ("loss", "operand", "labels")
                    is_open &= other.taken.get(choice) != "1"  # which hides a missing factor
                    if is_open or is_matched or not is_wrong or is_layout:
                        return self._confirm_finding(search, other, alternative)
                    is_certain = False  # another network may hide a mistake, so neither stands
                    break
        if confirmed and finding.reason == "no-loss-fits":
            return self._confirm_finding(search, *confirmed)
        if is_wrong and not is_certain:
            values = {"names": ", ".join(finding.arrays)}
            return [Finding("undecided", "no-loss-fits", values, driver=finding.driver)]
        return [finding]

    def _is_guess_removed(self, script: Script, finding: Finding) -> bool:
        """Return whether the repair of `finding` deletes a parameter whose value was guessed."""
        if not (finding.line and finding.correction) or finding.module:
            return False
        line = self.program.source.split("\n")[finding.line - 1]
        removed = set(re.findall(r"\w+", line)) - set(re.findall(r"\w+", finding.correction))
        return any(c.kind == "guess" and c.name in removed for c in script.choices)

    def _iter_alternatives(
        self, search: CallSearch, script: Script, finding: Finding
    ) -> Iterator[tuple[Choice, Script]]:
        """Yield the other plausible ways of calling, each with the choice that differs."""
        changes = _list_other_bindings(script, finding)
        shapes = [
            (choice, value)
            for choice, value in script.list_changes("size", "layout")
            if get_role(choice.name) != "batch-size"  # one sample hides a wrong sum
        ]
        if script.taken.get(INPUT_CHOICE, "").count(",") > 1:  # one time step hides a recurrence
            shapes = [item for item in shapes if item[0] != INPUT_CHOICE or "1" not in item[1]]
        if script.comparison != "updates":
            shapes.sort(key=lambda item: item != (INPUT_CHOICE, "D, N"))
        is_layer = script.comparison == "gradients" and finding.loss == "upstream"
        if (is_layer and finding.is_partly_right) or (
            finding.reason == "gradient-shape" and finding.arrays[0].startswith("model.")
        ):
            shapes = [item for item in shapes if item[1] != "1"]  # which fits any shape
        if finding.verdict != "wrong":
            is_training = script.comparison == "updates"
            # A loss may be written for one output, as with `np.dot(y, np.log(a).T)`.
            names = ["input", "targets", *["output"] * (finding.reason == "other-loss")]
            shapes = [item for item in shapes if is_training and item[0].name in names]
            shapes.sort(key=lambda item: item[0].name != "output")
        # The backward pass may be written for one activation, if it is given no derivative.
        if finding.verdict == "wrong" and finding.mistake in (None, *_DERIVATIVE_MISTAKES):
            changes += [
                (choice, value)
                for choice, value in script.list_changes("option")
                if choice.name == "activation" and not value.endswith(("'", ")"))
                if not any(_list_derivative_arguments(script))
            ]
        is_factor = finding.mistake in ("sum-for-mean", "mean-for-sum")

        def is_plausible(other: Script) -> bool:
            return not (
                other.error or other.source == script.source or self._drops_batch(script, other)
            )

        def iter_scripts(changes: list[tuple[Choice, str]]) -> Iterator[tuple[Choice, Script]]:
            for choice, value in changes:
                if choice != Choice("size", "input") and (choice.name != "loss" or is_factor):
                    other = search.run_plan({**script.selection, choice: value})
                    yield from [(choice, other)] * is_plausible(other)

        yield from islice(iter_scripts(changes), _MAX_BINDING_COUNT)
        yield from islice(iter_scripts(shapes), _MAX_LAYOUT_COUNT)
        if finding.verdict == "wrong" and script.selection:
            # These may undo a change of `script`, and make another instead.
            others = (
                o
                for o in search.scripts
                if is_plausible(o) and not script.selection.items() <= o.selection.items()
                # A string selects other code, which says nothing about this code.
                if all(o.taken.get(c, v) == v for c, v in script.taken.items() if v[:1] == "'")
            )
            found: list[Script] = []
            with self.program.budget.limit_steps(_MAX_ALTERNATIVE_STEP_COUNT // 2):
                found += islice(others, 2)
            yield from ((Choice("layout", ""), other) for other in found)

    def _iter_variation_findings(self, search: CallSearch, script: Script) -> Iterator[Finding]:
        """Yield the findings for other settings of `script`, up to the first that is not `right`.

        Raises:
            _BackwardCallError: If a setting that changes the forward pass cannot be checked.
        """
        options = script.list_changes("option")
        if script.comparison == "gradients" and script.taken.get(INPUT_CHOICE) == "N, D":
            options += [(INPUT_CHOICE, "N, C, H, W"), (INPUT_CHOICE, "N, H, W, C")]
        for choice, value in options:
            other = search.run_plan({**script.selection, choice: value})
            if choice.name == "activation" and "" in _list_derivative_arguments(script):
                continue  # the default derivative suits one activation
            if "softmax" in value.lower() and "hid" in choice.name:
                continue
            if "softmax" in value.lower() and not other.error:
                # With two outputs, the Jacobian's diagonal gives a multiple of the true gradient.
                wider = search.run_plan({Choice("size", "output"): "6", **other.selection})
                other = other if wider.error else wider
            if not other.error and (finding := self._check_option(script, other, value)):
                yield finding
                if finding.verdict != "right":
                    return
        for choice, value in script.list_changes("setting"):
            finding = None
            if choice in script.penalties:
                finding = self._check_penalty(search, script, {choice: value})
            elif choice in script.gains and script.comparison == "updates":
                other = search.run_plan({**script.selection, choice: value})
                finding = None if other.error else self._check_script(other)
            if finding and finding.reason not in _UNINFORMATIVE_REASONS:
                yield finding
                if finding.verdict != "right":
                    return
        # A slice such as `[pad:-pad]` is empty for a padding of 0.
        # With a stride of 1, pooling windows overlap.
        is_pooling = "pool" in script.source.lower()
        layouts = [
            (choice, value)
            for choice, value in script.list_changes("layout")
            if get_role(choice.name) == "padding"
            or (is_pooling and (choice.name, value) == ("stride", "1"))
        ]
        settings = [
            {choice: value}
            for choice, value in script.list_changes("setting") + layouts
            # The targets of a loss sum to 1 along one axis only.
            if script.comparison == "gradients" or choice.name not in ("axis", "dim")
        ]
        if script.comparison not in ("gradients", "loss-layer") or not settings:
            return
        # In a longer input, a window has several positions.
        larger = search.run_plan({Choice("size", "input"): "9", **script.selection})
        script = script if larger.error else larger
        # A stride must also work if the last window does not reach the edge.
        for changes in (item for item in settings if get_role(min(item).name) == "stride"):
            other = search.run_plan({IMAGE_CHOICE: "3 6 8", **script.selection, **changes})
            if other.phase == "backward" and IMAGE_CHOICE in other.choices:
                yield (finding := self._check_settings(other, changes))
                if finding.verdict != "right":
                    return
        base_loss, combined = script.evaluate("loss"), dict[Choice, str]()
        unvaried = dict.fromkeys(choice for changes in settings for choice in changes)
        for changes in [*settings, combined]:
            if changes is combined and len(combined) < 2:
                break
            other = search.run_plan({**script.selection, **changes})
            if other.error and other.phase != "backward":
                continue
            unvaried = {choice: None for choice in unvaried if choice not in changes}
            # A setting that the forward pass ignores belongs to the optimizer or a regularizer.
            if PENALTY_CHOICE not in other.choices and not np.array_equal(
                other.evaluate("loss"), base_loss
            ):
                yield (finding := self._check_settings(other, changes))
                if finding.verdict != "right":
                    return
                combined.update(changes)
        if names := [choice.name.removeprefix("model.") for choice in unvaried]:
            yield Finding("right", notes={"not-varied": ", ".join(names)})

    def _check_settings(self, script: Script, changes: dict[Choice, str]) -> Finding:
        """Return the finding for `script`, whose forward pass works with `changes`."""
        # A switch may leave a part of the derivative to the caller, and so may a loss.
        is_known = "True" not in changes.values() and script.comparison == "gradients"
        finding = None if script.error else self._check_script(script, is_call_known=is_known)
        # A padding of 0 that is not the default may be outside the program's domain.
        if not finding or (finding.reason == "gradient-shape" and "0" in changes.values()):
            text = ", ".join(f"{choice.name}={value}" for choice, value in changes.items())
            raise _BackwardCallError(text) from script.error
        return finding

    def _check_penalty(
        self, search: CallSearch, script: Script, change: dict[Choice, str]
    ) -> Finding | None:
        """Return the finding for `script` with a regularization setting of a layer or a network."""
        other = search.run_plan({**script.selection, **change})
        terms = other.choices.get(PENALTY_CHOICE, [""] * (script.comparison == "updates"))
        findings = []
        for term in terms:
            other = search.run_plan({**other.selection, PENALTY_CHOICE: term})
            if not other.error and (finding := self._check_script(other)):
                if finding.verdict == "right":
                    return finding
                findings.append(finding)
        for finding in findings:
            # Without the program's own term, only the sign is not a matter of convention.
            is_known = other.has_own_penalty or finding.loss == "loss"
            if finding.line and (is_known or finding.mistake == "wrong-sign"):
                return finding
        values = {"condition": ", ".join(f"{key.name}={value}" for key, value in change.items())}
        return Finding("undecided", "unchecked-penalty", values) if findings else None

    def _check_option(self, script: Script, other: Script, value: str) -> Finding | None:
        """Return the finding for `other`, which selects the branch `value` that `script` skips."""
        checked_lines = set(self.checked_lines)
        if other.reached <= script.reached:
            return None
        finding = self._check_script(other)
        if not finding and other.comparison == "gradients" and "softmax" not in value.lower():
            return Finding(
                "undecided", "no-loss-fits", {"names": other.input_name}, driver=other.source
            )
        if not finding or finding.verdict == "right":
            return finding
        if PENALTY_NAME.search(value) and finding.mistake != "wrong-sign":
            return Finding("undecided", "unchecked-penalty", {"condition": value})
        # The option may not suit the others, as with a softmax that needs a cross-entropy.
        is_local = finding.line and finding.line not in checked_lines
        if is_local and finding.mistake != "missing-derivative":
            return finding
        # The gradients of the output layer confirm the loss, so the selected code is at fault.
        if re.fullmatch(r"(?i)'\w*(elu|tanh|sigmoid)'|True", value) and finding.is_partly_right:
            return finding
        if finding.verdict == "wrong" or (
            finding.reason == "no-loss-fits" and "softmax" not in value.lower()
        ):
            return Finding(
                "undecided",
                "no-loss-fits",
                {"names": ", ".join(finding.arrays)} | finding.values,
                driver=finding.driver,
            )
        self.checked_lines &= checked_lines
        return Finding("right", notes={"not-varied": value})

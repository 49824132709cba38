"""The analysis of a program: check its training loops, or else call it with generated drivers."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.autodiff import has_scalar_engine, is_engine, iter_operations
from proofs.grading.code.programs.branches import list_missed_branches
from proofs.grading.code.programs.budget import AnalysisTimeoutError
from proofs.grading.code.programs.call_search import BroadcastError
from proofs.grading.code.programs.checkpoints import ResumableProgram
from proofs.grading.code.programs.coverage import (
    find_exemption,
    is_covered,
    is_reshape,
    iter_uncovered,
    sort_callers_first,
)
from proofs.grading.code.programs.derivatives import is_selectable, list_unchecked_derivatives
from proofs.grading.code.programs.driver_checks import DriverChecker
from proofs.grading.code.programs.drivers import (
    DriverFamily,
    is_backward_pass,
    list_driver_families,
)
from proofs.grading.code.programs.execution import Program, list_error_lines
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import DRIVER_FILE, Site
from proofs.grading.code.programs.iteration_bounds import iter_other_bounds
from proofs.grading.code.programs.names import PENALTY_NAME
from proofs.grading.code.programs.parameters import (
    find_updates,
    find_zero_updates,
    has_parameter_update,
    summarize_state,
)
from proofs.grading.code.programs.recorder import Context, RunOptions, StopProgram, Trace
from proofs.grading.code.programs.setting_variation import SettingVariation, list_executed_sites
from proofs.grading.code.programs.sibling_modules import find_sibling_modules
from proofs.grading.code.programs.single_step import SingleStep
from proofs.grading.code.programs.state import Path
from proofs.grading.code.programs.step_detection import INPUT_NAME, UnpairedResultError, find_steps
from proofs.grading.code.programs.substitution import (
    GENERATOR_NAME,
    Substitution,
    has_outer_broadcast,
)
from proofs.grading.code.programs.training import check_training_step
from proofs.grading.code.programs.widths import Widths, reduce_lengths, reduce_widths

# The first sample may be zero, which hides a gradient, so these are tried in turn.
_SKIP_COUNTS = (0, 3, 1)
_MAX_REPEATED_STEP_COUNTS = (200_000, 150_000, 0)  # after which no other sample is tried
_MIN_REPORT_STEP_COUNT = 1500
_EPOCH_COUNT = re.compile(r"(?im)^(\w*(?:epoch|iter)\w* *= *)\d{3,}\b")
_DIFFERENCES = ("no-loss-fits", "unequal-rates", "unknown-optimizer")
_RETRY_REASONS = ("zero-gradient", "differs-at-one-point")
# With generated data, these may come from its shape or from a sample count in the source.
_SIZE_MISTAKES = ("wrong-shape", "sum-for-mean", "mean-for-sum")
_VERDICT_PRECEDENCE = ("wrong", "undecided", "unreadable", "right")


def analyze_program(source: str, file: str, timeout: float, driver: str = "") -> Finding:
    """Return the finding for `source`, the code of `file`, within `timeout` processor seconds.

    If `driver` is given, `source` is imported and the loop in `driver` is checked.
    """
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        analyzer = _Analyzer(ResumableProgram(source, file, timeout, driver))
        finding = None
        with suppress(AnalysisTimeoutError):
            finding = analyzer.analyze()
            finding = finding.locate(finding) if finding.locate else finding
            if not analyzer.program.budget.is_truncated:
                return finding
        if finding and finding.verdict == "wrong":  # a repair of another line may be missing
            values = finding.values | {"is_truncated": True}
            return replace(
                finding, values=values, line=None, correction=None, alternatives=[], locate=None
            )
        return Finding("undecided", "timeout", {"seconds": f"{timeout:g}"}, analyzer.list_arrays())


def _has_slow_reports(program: Program, options: RunOptions, trace: Trace) -> bool:
    """Return whether periodic blocks take most of the steps of `trace`, and update nothing."""
    if trace.step_count < _MIN_REPORT_STEP_COUNT:
        return False
    shorter = program.run_from_start(replace(options, skips_reports=True))
    arrays, others = (
        {path for path, update in find_updates(run).items() if update.initial.ndim}
        for run in (trace, shorter)
    )
    return 2 * shorter.step_count < trace.step_count and bool(arrays) and arrays == others


def _format_widths(widths: Widths) -> str:
    return ", ".join(f"{old} → {new}" for old, new in widths)


class _Analyzer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.findings: list[Finding] = []
        self.options = RunOptions()  # with the program's own checked loops truncated
        self.checked_lines: set[int] = set()
        self._parameter_paths: dict[int, set[Path]] = {}  # by the site index of a checked loop
        self._passed_iterations: dict[int, Trace] = {}  # likewise, of the program's own loops
        self._checked_sites: set[Site] = set()
        self.error: BaseException | None = None  # the last one, outside a checked iteration

    def analyze(self) -> Finding:
        try:
            tree = ast.parse(self.program.source)
        except SyntaxError as error:
            return self._describe_error(error)
        if has_scalar_engine(tree) and not self.program.driver:
            finding = self._complete_analysis(has_steps=False)
            notes = {"engine": ""} if finding.verdict == "right" else {}
            return replace(finding, notes=finding.notes | notes, claims=())
        self.findings += self._check_training_loops()
        is_absent = isinstance(self.error, (OSError, EOFError, ImportError))
        if is_absent and not self.findings and (result := self._check_with_substitutes()):
            return result
        is_decided = any(item.verdict == "wrong" for item in self.findings)
        if self.error and not (is_decided or is_absent) and self.program.disable_plotting_mocks():
            self.error = None
            self.findings += self._check_training_loops()
        finding = self._complete_analysis()
        is_uncallable = finding.reason in ("cannot-call", "nothing-found")
        is_uncallable &= not self.program.sibling_modules
        return (self._check_with_sibling_modules() if is_uncallable else None) or finding

    def _check_with_sibling_modules(self) -> Finding | None:
        """Return a decided finding for the program, given objects of classes it never imports."""
        modules = find_sibling_modules(self.program.source, self.program.file)
        if modules.keys() <= self.program.imported_sources.keys():
            return None
        program = ResumableProgram.create_variant(self.program, self.program.source)
        program.sibling_modules = list(modules)
        program.imported_sources |= modules
        finding = _Analyzer(program).analyze()
        # A mistake in another module is not one of this file.
        is_local = finding.verdict == "wrong" and finding.line and not finding.module
        return finding if is_local or finding.verdict == "right" else None

    def _check_with_substitutes(self) -> Finding | None:
        """Return a `right` or `wrong` finding for the program without what it cannot load."""
        assert self.error
        program = original = self.program
        substitution = Substitution(original.source, original.file, self.error)
        for source in substitution.iter_sources() if not original.driver else ():
            if program.source != source:
                program = ResumableProgram.create_variant(original, source)
                program.variables[GENERATOR_NAME] = substitution.generate_value
            analyzer = _Analyzer(program)
            try:
                analyzer.findings += analyzer._check_training_loops()
            except BroadcastError as error:
                analyzer.error = error
            if analyzer.error and not analyzer.findings:
                substitution.error = analyzer.error
                continue
            finding, has_data = analyzer._complete_analysis(), GENERATOR_NAME in source
            if finding.verdict in ("right", "wrong") and not (
                has_data and finding.mistake in _SIZE_MISTAKES
            ):
                key = "generated-data" if has_data else "skipped-statements"
                return replace(finding, notes=finding.notes | {key: str(self.error)[:200]})
            break
        return None

    def _complete_analysis(self, *, has_steps: bool = True) -> Finding:
        """Check what the training loops have not covered, and combine the findings."""
        findings = self.findings
        if isinstance(self.error, SyntaxError) and not findings:
            return self._describe_error(self.error)
        for trace in self._passed_iterations.values():
            if all(item.verdict == "right" for item in findings):
                findings[0] = self._check_other_settings(trace, findings[0])
        has_steps = has_steps and not (findings or self.program.driver)
        steps = self._check_single_steps() if has_steps else []
        if self.options.truncated_loops and all(item.verdict == "right" for item in findings):
            findings += self._check_steps_before_loops()
        undecided_step = next((item for item in steps if item.verdict == "undecided"), None)
        findings += [item for item in steps if item.verdict == "wrong" or not undecided_step]
        has_own_loop, error = bool(findings), self.error
        # A given driver selects one function, so the rest of the file need not be covered.
        tree = ast.parse("" if self.program.driver else self.program.source)
        checker = DriverChecker(
            self.program,
            self.options,
            self.checked_lines,
            self._mark_checked,
            self._check_training_loops,
        )
        families = list_driver_families(tree, self.program.imported_sources.values())
        exemptions = {
            item.function: key
            for item in families
            if not item.is_inherited and (key := find_exemption(item, self.program.source))
        }
        titles = {item.function: (item.owner or item.function).name for item in families}
        families = [item for item in families if item.function not in exemptions]
        for family in families if not has_own_loop else ():
            if found := family.find_reinitialization():
                findings.append(Finding("wrong", "reinitialized", {}, [found[0]], line=found[1]))
        unvaried = self._check_families(tree, families, checker)
        if error and not has_own_loop and all(item.verdict == "undecided" for item in findings):
            return self._describe_error(error)
        finding = min(
            findings, key=lambda item: _VERDICT_PRECEDENCE.index(item.verdict), default=None
        )
        if finding and finding.verdict != "right":
            return finding
        subclasses = [  # with an inherited backward pass, of which they supply a part
            (f"{item.owner.name}.{item.function.name}", item.owner)
            for item in families
            if item.owner and item.is_inherited and is_backward_pass(item.function)
            if not has_own_loop
        ]
        exemptions |= {
            item.function: "uncalled-reshapes"
            for item in families
            if item.function in checker.failures and is_reshape(item)
            if not is_covered(item.function, self.checked_lines)
        }
        operations = [(node.name, node) for node in iter_operations(tree)]
        unchecked = [
            {"name": name, "line": node.lineno, **checker.failures.get(node, {})}
            for name, node in [*iter_uncovered(tree, self.checked_lines), *subclasses, *operations]
            if not is_covered(node, self.checked_lines) and node not in checker.called_classes
            if node not in exemptions
        ]
        if unchecked and error and not has_own_loop:
            return self._describe_error(error)
        if unchecked:
            return Finding("undecided", "cannot-call", {"unchecked": unchecked}, self.list_arrays())
        if not finding:
            return undecided_step or Finding("undecided", "nothing-found")
        if hidden := checker.search_other_settings(unvaried):
            return hidden
        driver = "\n".join(item.driver for item in findings).strip()
        derivatives = list_unchecked_derivatives(tree, self.checked_lines)
        if names := [
            item.name
            for item in derivatives
            # The program's own loop selects its derivatives, except in a class that it never uses.
            if not has_own_loop or f"= {item.owner}(" in driver
            if is_selectable(item, tree, driver)
        ]:
            values = {"functions": ", ".join(names)}
            arrays = self.list_arrays()
            return Finding("undecided", "unchecked-derivatives", values, arrays, driver=driver)
        losses = {(item.loss, item.loss_line) for item in findings if item.loss}
        claims = tuple(claim for item in findings for claim in item.claims)
        missed = list_missed_branches({branch for item in findings for branch in item.branches})
        # The loss that a layer's penalty belongs to is elsewhere, so no call can check its factor.
        penalties = [b for b in missed if b.is_gradient and PENALTY_NAME.search(b.condition)]
        if not has_own_loop and (penalty := next((b for b in penalties if b.outcome), None)):
            values, arrays = {"condition": penalty.condition}, self.list_arrays()
            return Finding("undecided", "unchecked-penalty", values, arrays, driver=driver)
        lines = [
            str(b.line) if b.file == self.program.file else f"{os.path.basename(b.file)}:{b.line}"
            for b in missed
            if b.is_gradient
        ]
        notes = {"missed-branches": ", ".join(dict.fromkeys(lines))} if lines else {}
        for key in set(exemptions.values()):
            notes[key] = ", ".join(titles[node] for node in exemptions if exemptions[node] == key)
        if derivatives:
            notes["unused-derivatives"] = ", ".join(item.name for item in derivatives)
        return replace(
            finding,
            branches=(),
            loss=finding.loss if len(losses) == 1 else "several",
            arrays=self.list_arrays(),
            notes={key: value for item in findings for key, value in item.notes.items()} | notes,
            driver=driver,
            claims=claims if all(item.claims for item in findings) else (),
        )

    def _check_other_settings(self, trace: Trace, passed: Finding) -> Finding:
        """Return `passed`, unless the iteration of `trace` fails at other settings."""

        def check_iteration(options: RunOptions) -> Finding | None:
            state = summarize_state(self.program, options, set())
            return check_training_step(self.program, options, state) if state.parameters else None

        sites = self._checked_sites
        variation = SettingVariation(self.program, trace, check_iteration, sites)
        finding = variation.extend_finding(passed)
        self.checked_lines |= {site.node.lineno for site in sites if site.file == self.program.file}
        return finding

    def _check_families(
        self, tree: ast.Module, families: list[DriverFamily], checker: DriverChecker
    ) -> list[DriverFamily]:
        """Check those of `families` that are not covered. Return those that are."""
        findings, lines, covered = self.findings, self.checked_lines, []
        has_own_loop = bool(findings)
        for family in sort_callers_first(families):
            if any(item.verdict == "wrong" or (has_own_loop and item.reason) for item in findings):
                break
            owner, function = family.owner, family.function
            if owner and family.is_inherited:
                is_required = not (has_own_loop or is_covered(owner, lines))
            elif owner and is_engine(owner):  # a loop may use only some of its operations
                is_required = function.name == "backward"
            elif is_covered(function, lines):
                covered.append(family)
                continue
            else:
                is_required = not has_own_loop or any(
                    function.lineno <= node.lineno <= (function.end_lineno or 0)
                    for _, node in iter_uncovered(tree, lines)
                )
            if is_required:
                findings += checker.check_family(family)
        return covered

    def list_arrays(self) -> list[str]:
        """Return the arrays that have passed so far."""
        passed = [item for item in self.findings if item.verdict == "right"]
        return list(dict.fromkeys(name for item in passed for name in item.arrays))

    def _check_steps_before_loops(self) -> list[Finding]:
        """Return the decided findings for a step that is written out before the training loops."""
        program = self.program
        line = min(loop[-1] for loop in self.options.truncated_loops)
        body = ast.parse(program.source).body
        end = max((last for node in body if (last := node.end_lineno or 0) < line), default=0)
        source = "\n".join(program.source.split("\n")[:end])
        analyzer = _Analyzer(Program.create_variant(program, source))
        findings = analyzer._check_single_steps()
        self.checked_lines |= analyzer.checked_lines
        return [item for item in findings if item.verdict != "undecided"]

    def _check_single_steps(self) -> list[Finding]:
        """Return a finding for each step that the program performs with no loop."""
        # A loop that updates nothing, as when the updates follow it, only repeats its results.
        source = _EPOCH_COUNT.sub(r"\g<1>1", self.program.source)
        is_same = source == self.program.source
        program = self.program if is_same else Program.create_variant(self.program, source)
        try:
            steps = find_steps(program, self.options)
        except UnpairedResultError:
            return []
        findings = [self._check_single_step(source, step) for step in steps]
        if any(item.verdict == "right" for item in findings):  # another sample may be zero
            passed = {name for item in findings if item.verdict == "right" for name in item.arrays}
            findings = [
                item
                for item in findings
                if item.reason != "zero-gradient" or item.values["name"] not in passed
            ]
        if any(item.verdict == "undecided" for item in findings):
            self.checked_lines.clear()  # which leaves the functions to the generated drivers
        return findings

    def _check_single_step(self, source: str, step: SingleStep) -> Finding:
        def check_variant(step: SingleStep) -> Finding:
            program = Program.create_variant(self.program, source)
            program.step, analyzer = step, _Analyzer(program)
            for loop in program.run(RunOptions()).loops:
                if program.sites[loop[0]].file == DRIVER_FILE and (
                    finding := analyzer._check_loop(RunOptions(loop=loop))
                ):
                    self.checked_lines |= analyzer.checked_lines
                    return finding
            return Finding("undecided", "nothing-found")

        finding = check_variant(step)
        if finding.verdict == "wrong" and all(map(INPUT_NAME.fullmatch, finding.arrays)):
            # `dx` may be the derivative of an activation, not the gradient for the input.
            return Finding("undecided", "no-loss-fits", {"names": ", ".join(finding.arrays)})
        is_partly_right = finding.verdict == "wrong" and len(finding.arrays) < step.parameter_count
        is_confirmed = finding.verdict == "right" or is_partly_right
        if step.updates != step.opposite_updates and not is_confirmed:
            if check_variant(replace(step, updates=step.opposite_updates)).verdict == "right":
                return Finding("undecided", "unknown-sign")
            if finding.verdict == "wrong" and not finding.line:  # the pairing may be the cause
                return Finding("undecided", "no-loss-fits", {"names": ", ".join(finding.arrays)})
        notes = {"generated-updates": "; ".join(step.updates)} if step.updates else {}
        return replace(finding, notes=finding.notes | notes, claims=())

    def _mark_checked(self, trace: Trace) -> None:
        self.checked_lines |= self._list_lines(trace)

    def _list_lines(self, trace: Trace) -> set[int]:
        return {site.node.lineno for site in trace.scopes if site.file == self.program.file}

    def _check_training_loops(self) -> Iterator[Finding]:
        """Yield a finding for each loop that updates parameters, innermost first."""
        rejected: set[Context] = set(self.options.truncated_loops)
        options = self.options
        while True:
            survey = self.program.run(replace(options, known_loops=frozenset(rejected)))
            if survey.error and not isinstance(survey.error, StopProgram):
                self.error = survey.error
            rejected |= survey.loops
            if not survey.new_loop:
                return
            loop, *parents = survey.new_loop
            finding = self._check_loop(replace(options, loop=loop))
            if finding and finding.reason == "no-loss" and parents:  # a loop over the layers
                finding = None
            # Another call of a training loop may have no update, as when its weights are zero.
            if finding or any(loop[0] == other[0] for other in options.truncated_loops):
                rejected.update(parents)
                options = replace(
                    options, truncated_loops=options.truncated_loops | {loop, *parents}
                )
                if not self.program.driver:
                    self.options = options
            if finding:
                yield finding
                if finding.verdict == "wrong":
                    return

    def _check_loop(self, options: RunOptions) -> Finding | None:
        assert options.loop
        trace = self.program.run_from_start(options)
        finding = self._check_iterations(trace)
        if finding.reason == "several-updates" if finding else find_updates(trace):
            for bounds in iter_other_bounds(self.program.sites[options.loop[0]].node, trace):
                if other := self._check_iterations(self.program.run_from_start(bounds)):
                    return replace(other, claims=())
        return finding

    def _check_iterations(self, trace: Trace) -> Finding | None:
        """Return the finding for the iteration of `trace`, and for it on other samples."""
        options = trace.options
        assert options.loop
        index = options.loop[0]
        is_for_loop = isinstance(self.program.sites[index].node, ast.For)
        findings: list[Finding] = []
        parameter_count, known_paths = 0, set(self._parameter_paths.get(index, ()))
        options = replace(options, widths=reduce_widths(self.program, trace))
        has_zero_step = bool(find_zero_updates(trace))
        if not (options.widths or has_zero_step or has_parameter_update(trace)):
            return None
        trace = self.program.run_from_start(options) if options.widths else trace
        lengths = reduce_lengths(self.program, trace)
        reductions = {"reduced-widths": options.widths, "reduced-lengths": lengths}
        notes = {key: _format_widths(pairs) for key, pairs in reductions.items() if pairs}
        options = replace(options, widths=options.widths + lengths)
        options = replace(options, skips_reports=_has_slow_reports(self.program, options, trace))
        # Another call of code that has passed needs no further samples.
        is_repeated = self._list_lines(trace) <= self.checked_lines and not self.program.driver
        start, start_step_count = self.program.budget.step_count, trace.start_step_count
        for seed, skip_count in enumerate(_SKIP_COUNTS):
            attempt = replace(options, seed=seed, skip_count=skip_count * is_for_loop)
            state = summarize_state(self.program, attempt, known_paths)
            known_paths.update(state.parameters)
            if not (state.parameters or findings or has_zero_step):
                return None
            if not state.parameters:
                continue
            trace = self.program.run(attempt)
            has_data = GENERATOR_NAME in self.program.source and not self.program.driver
            if has_data and has_outer_broadcast(trace):
                raise BroadcastError
            finding = check_training_step(self.program, attempt, state)
            finding = replace(finding, notes=finding.notes | notes)
            self._mark_checked(trace)
            if not self.program.driver:
                self._parameter_paths[index] = known_paths
                self._checked_sites |= list_executed_sites(trace)
                if finding.verdict == "right":
                    start_trace = replace(trace, start_step_count=start_step_count)
                    self._passed_iterations.setdefault(index, start_trace)
            if finding.verdict == "wrong":
                return finding
            # A later attempt counts if it differs or reaches more parameters, or if the earlier
            # had no signal.
            is_new = len(state.parameters) > parameter_count or finding.reason in _DIFFERENCES
            if is_new or findings[-1].reason in _RETRY_REASONS:
                findings.append(finding)
                parameter_count = len(state.parameters)
            is_last = self.program.budget.step_count - start > _MAX_REPEATED_STEP_COUNTS[seed]
            is_last |= is_repeated
            if is_last and findings[-1].reason not in _RETRY_REASONS:
                break
        return findings[-1] if findings else None

    def _describe_error(self, error: BaseException) -> Finding:
        lines = list_error_lines(error, self.program.file)
        text, line = str(error)[:300], lines[-1] if lines else None
        if isinstance(error, SyntaxError):
            text, line = error.msg, error.lineno
        values = {"kind": type(error).__name__, "text": text, "line": line}
        return Finding("unreadable", "error", values)

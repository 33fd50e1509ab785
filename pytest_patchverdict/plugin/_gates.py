"""--pv-gate and --pv-min-auroc. Each function gives the reason for a failure, or None."""

from pytest_patchverdict._options import Settings
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results import Result

_MOCK = "a mock never passes a gate"


def gate_failure(row: Row, settings: Settings) -> str | None:
    gate = settings.gate
    if gate and settings.provider == "mock":
        return _MOCK
    if not gate or row.verdict == "accept" or (gate, row.verdict) == ("reject", "review"):
        return None
    findings = [f"{each.code} ({each.place}): {each.message}" for each in row.findings]
    return printable("\n  ".join([f"{row.verdict}: {row.reasons[0]}", *findings, *row.reasons[1:]]))


def gate_summary(result: Result, settings: Settings) -> str | None:
    if failed := sum(gate_failure(row, settings) is not None for row in result.rows):
        why = _MOCK if result.mode == "mock" else f"{counted(failed, 'case')} did not pass"
        return f"--pv-gate={settings.gate} failed: {why}."
    return None


def auroc_failure(result: Result, settings: Settings) -> str | None:
    least = settings.min_auroc
    shortfall = None if least is None else _auroc_shortfall(result, least)
    return shortfall and f"--pv-min-auroc={least:g} failed: {shortfall}."


def _auroc_shortfall(result: Result, least: float) -> str | None:
    if result.mode == "mock":
        return _MOCK
    if result.deciding_arm is None:
        return "no arm decides"
    figures = result.summary["arms"][result.deciding_arm]
    if figures["auroc"] is None:
        return f"{result.deciding_arm} has no AUROC. {figures['note'].rstrip('.')}"
    if figures["auroc"] < least:
        return f"the AUROC of {result.deciding_arm} is {figures['auroc']:.3f}"
    return None

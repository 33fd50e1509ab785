"""The plots of a pass. Arms differ in line and marker, so no plot depends on colour."""

import io
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pytest_patchverdict.study.report._document import Figure
from pytest_patchverdict.study.report._passes import Pass
from pytest_patchverdict.study.stats import (
    Sample,
    Sweep,
    accept_sweep,
    reject_sweep,
    reliability_bins,
    roc_points,
)

Samples = Mapping[str, Sample]

_STYLES = {
    "code": ("#777777", ":", "x"),
    "staged": ("#d55e00", "--", "s"),
    "one_call": ("#009e73", "-.", "^"),
    "evidence": ("#0072b2", "-", "o"),
    "informed": ("#cc79a7", (0, (5, 1, 1, 1, 1, 1)), "v"),
    "consensus": ("#b07800", (0, (7, 2)), "D"),
    "replay": ("#000000", (0, (2, 1)), "P"),
}
_OWN_STYLES = (
    ("#7b3294", (0, (3, 1, 1, 1)), "*"),
    ("#8c510a", (0, (9, 2, 2, 2)), "<"),
    ("#01665e", (0, (1, 3)), ">"),
    ("#a50f15", (0, (4, 4)), "h"),
)
_CAPTIONS = {
    "roc": "ROC curves. The nearer the top left, the better; the grey diagonal is chance.",
    "reliability": "Reliability. On the grey diagonal, a probability means what it says.",
    "scores": "Scores by label. Boxes span the quartiles, and whiskers the range.",
    "accepting": "Precision of accepting. The grey rule marks 90%.",
    "rejecting": "Precision of rejecting. The grey rule marks 90%.",
}
_LABEL_BOXES = {True: ("resolved", "#9aa7b5", ""), False: ("unresolved", "white", "////")}
_GUIDE: dict[str, Any] = {"color": "#bbbbbb", "linewidth": 0.8, "zorder": 0}
_UNIT = (-0.03, 1.03)


def pass_figures(judged: Pass, samples: Samples) -> list[Figure]:
    """Plots of each arm's labelled scores. Every sample must hold both outcomes."""
    probabilities = {arm: sample for arm, sample in samples.items() if arm != "code"}
    plots: dict[str, tuple[Callable[[Axes, Samples], None], Samples]] = {
        "roc": (_roc, samples),
        "reliability": (_reliability, probabilities),
        "scores": (_scores_by_label, samples),
        "accepting": (partial(_precision, accept_sweep, "Accepting, highest score first"), samples),
        "rejecting": (partial(_precision, reject_sweep, "Rejecting, lowest score first"), samples),
    }
    return [
        Figure(f"plots/{judged.slug}-{name}.png", _CAPTIONS[name], _png(judged.title, draw, shown))
        for name, (draw, shown) in plots.items()
        if shown
    ]


def _png(source: str, draw: Callable[[Axes, Samples], None], samples: Samples) -> bytes:
    """Small enough that its text can be read on a phone. It names its source, marks and all."""
    canvas = Canvas(
        figsize=(4, 4.3), dpi=160, layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.1)
    )
    canvas.suptitle(_legible(source, 120), fontsize=8, color="#666666", wrap=True)
    axes = canvas.subplots()
    draw(axes, samples)
    axes.spines[["top", "right"]].set_visible(False)
    axes.title.set_fontsize(11)
    canvas.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9, handlelength=3)
    png = io.BytesIO()
    canvas.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()


def _lines(samples: Samples) -> Iterator[tuple[str, Sample, dict[str, Any]]]:
    """Each arm with the look of its line."""
    own = dict(zip((arm for arm in samples if arm not in _STYLES), cycle(_OWN_STYLES)))
    for arm, sample in samples.items():
        colour, dashes, marker = _STYLES.get(arm) or own[arm]
        look = {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 5}
        yield arm, sample, {"label": _legible(arm), **look}


def _legible(text: str, limit: int = 14) -> str:
    """The font may lack a name's characters, and matplotlib reads `$` and a first `_` as orders."""
    name = text.encode("ascii", "backslashreplace").decode().lstrip("_")
    return (name if len(name) <= limit else f"{name[: limit - 1]}…").replace("$", r"\$")


def _frame(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up, xlim=_UNIT, ylim=_UNIT)


def _roc(axes: Axes, samples: Samples) -> None:
    _frame(axes, "ROC", "Share of unresolved runs accepted", "Share of resolved runs accepted")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for _, sample, look in _lines(samples):
        if points := roc_points(sample):
            axes.plot(*points, markevery=0.15, **look)


def _reliability(axes: Axes, samples: Samples) -> None:
    _frame(axes, "Reliability", "Mean probability in a bin", "Share resolved")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for _, sample, look in _lines(samples):
        scores, resolved, _ = zip(*reliability_bins(sample), strict=True)
        axes.plot(scores, resolved, **look)


def _scores_by_label(axes: Axes, samples: Samples) -> None:
    for label, (name, fill, hatch) in _LABEL_BOXES.items():
        look: dict[str, Any] = {"facecolor": fill, "hatch": hatch, "edgecolor": "#444444"}
        drawn = axes.boxplot(
            [sample.scores[sample.labels == label] for sample in samples.values()],
            positions=[place + (0.19 if label else -0.19) for place in range(len(samples))],
            widths=0.3,
            whis=(0, 100),
            patch_artist=True,
            manage_ticks=False,
            boxprops=look,
            medianprops={"color": "black", "linewidth": 2},
        )
        drawn["boxes"][0].set_label(name)
    names = list(map(_legible, samples))
    axes.set_xticks(range(len(names)), names, rotation=40 if len(names) > 3 else 0)
    axes.set(title="Scores by label", ylabel="Score", ylim=_UNIT)


def _precision(
    sweep_of: Callable[[Sample], Sweep], title: str, axes: Axes, samples: Samples
) -> None:
    _frame(axes, title, "Share of cases decided", "Precision")
    axes.axhline(0.9, **_GUIDE)
    for arm, sample, look in _lines(samples):
        sweep = sweep_of(sample)
        # With few distinct scores only the marked points can be reached, so all are marked.
        spacing = None if len(sweep.thresholds) <= 20 else 0.1
        (line,) = axes.plot(sweep.share, sweep.precision, markevery=spacing, **look)
        if arm == "code":  # a line between its three points would promise what lies on it
            line.set_linestyle("none")

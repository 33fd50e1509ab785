"""One figure for a pass. Arms differ in line and marker, so no plot depends on colour."""

import io
from collections.abc import Callable, Mapping
from textwrap import shorten
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pytest_patchverdict.stats import (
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
_LABEL_BOXES = {True: ("resolved", "#9aa7b5", ""), False: ("unresolved", "white", "////")}
_GUIDE: dict[str, Any] = {"color": "#bbbbbb", "linewidth": 0.8, "zorder": 0}
_UNIT = (-0.03, 1.03)


def pass_figure(title: str, samples: Samples) -> bytes:
    """A PNG of each arm's labelled scores. Every sample must hold both outcomes."""
    figure = Figure(figsize=(11, 7), dpi=110, layout="constrained")
    panels = figure.subplot_mosaic("OOLLSS;AAARRR")
    probabilities = {arm: sample for arm, sample in samples.items() if arm != "code"}
    _roc(panels["O"], samples)
    _reliability(panels["L"], probabilities)
    _scores_by_label(panels["S"], samples)
    _precision(panels["A"], samples, accept_sweep, "Accepting from the highest score down")
    _precision(panels["R"], samples, reject_sweep, "Rejecting from the lowest score up")
    for axes in panels.values():
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize(11)
    # The font may lack a name's characters.
    legible = title.encode("ascii", "backslashreplace").decode()
    figure.suptitle(shorten(legible, 130), parse_math=False, fontsize=11, fontweight="bold")
    handles, arms = panels["O"].get_legend_handles_labels()
    figure.legend(
        handles, arms, loc="outside lower center", ncols=len(arms), frameon=False, handlelength=4
    )
    png = io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()


def _line(arm: str) -> dict[str, Any]:
    colour, dashes, marker = _STYLES[arm]
    return {"label": arm, "color": colour, "linestyle": dashes, "marker": marker, "markersize": 5}


def _frame(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up, xlim=_UNIT, ylim=_UNIT)


def _roc(axes: Axes, samples: Samples) -> None:
    _frame(axes, "ROC", "Share of unresolved runs accepted", "Share of resolved runs accepted")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for arm, sample in samples.items():
        if points := roc_points(sample):
            axes.plot(*points, markevery=0.15, **_line(arm))


def _reliability(axes: Axes, samples: Samples) -> None:
    _frame(axes, "Reliability", "Mean probability in a bin", "Share resolved")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for arm, sample in samples.items():
        scores, resolved, _ = zip(*reliability_bins(sample), strict=True)
        axes.plot(scores, resolved, **_line(arm))
    if not samples:
        axes.text(0.5, 0.7, "No arm gave a probability", horizontalalignment="center")


def _scores_by_label(axes: Axes, samples: Samples) -> None:
    key: list[Patch] = []
    for label, (name, fill, hatch) in _LABEL_BOXES.items():
        look: dict[str, Any] = {"facecolor": fill, "hatch": hatch, "edgecolor": "#444444"}
        axes.boxplot(
            [sample.scores[sample.labels == label] for sample in samples.values()],
            positions=[place + (0.19 if label else -0.19) for place in range(len(samples))],
            widths=0.3,
            whis=(0, 100),
            patch_artist=True,
            manage_ticks=False,
            boxprops=look,
            medianprops={"color": "black", "linewidth": 2},
        )
        key.insert(0, Patch(label=name, **look))
    axes.set_xticks(range(len(samples)), list(samples), rotation=30 if len(samples) > 3 else 0)
    axes.set_yticks([0, 0.2, 0.4, 0.6, 0.8, 1])
    axes.set(title="Scores by label", xlabel="Arm", ylabel="Score", ylim=(_UNIT[0], 1.17))
    axes.legend(handles=key, loc="upper center", ncols=2, frameon=False, fontsize=9, borderpad=0)


def _precision(
    axes: Axes, samples: Samples, sweep_of: Callable[[Sample], Sweep], title: str
) -> None:
    _frame(axes, title, "Share of cases decided", "Precision")
    axes.axhline(0.9, **_GUIDE)
    for arm, sample in samples.items():
        sweep = sweep_of(sample)
        # With few distinct scores only the marked points can be reached, so all are marked.
        spacing = None if len(sweep.thresholds) <= 20 else 0.1
        (line,) = axes.plot(sweep.share, sweep.precision, markevery=spacing, **_line(arm))
        if arm == "code":  # a line between its three points would promise what lies on it
            line.set_linestyle("none")

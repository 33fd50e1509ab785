"""Tables in the form that the docs hold them."""

from collections.abc import Iterable, Sequence

from pytest_patchverdict.study.report import UNKNOWN, with_interval
from pytest_patchverdict.study.stats import BestOfN, Estimate


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    print(f"\n{title}\n")
    print(*("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n", flush=True)


def estimate(found: Estimate | None, spec: str = ".3f") -> str:
    return with_interval(*found, spec) if found else UNKNOWN


def points(best: BestOfN | None) -> str:
    """What picking the top score gains over a random pick."""
    if best is None or best.gain.interval is None:
        return UNKNOWN
    low, high = best.gain.interval
    return with_interval(100 * best.gain.value, (100 * low, 100 * high), "+.1f")

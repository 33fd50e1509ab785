"""Reads what run.sh noted: its steps, and the kernel's counters before and after the command."""

from collections.abc import Iterator

_REFUSALS = ("IpOutNoRoutes", "Ip6OutNoRoutes", "TcpAttemptFails", "UdpNoPorts", "Udp6NoPorts")


class Journal:
    """The code under test can write here too, so no line is trusted to be well formed."""

    def __init__(self, text: str) -> None:
        self._lines = [line.split() for line in text.split("\n")[:-1] if line.strip()]
        self.steps = {words[0]: words[1:] for words in self._lines}

    def number(self, step: str) -> int | None:
        return _number("".join(self.steps.get(step, ())))

    @property
    def refused(self) -> int:
        return self.growth(*_REFUSALS)

    def growth(self, *names: str) -> int:
        first: dict[str, int] = {}
        last: dict[str, int] = {}
        for name, word in self._counters():
            if name in names and (count := _number(word)) is not None:
                first.setdefault(name, count)
                last[name] = count
        return sum(max(last[name] - first[name], 0) for name in first)

    def _counters(self) -> Iterator[tuple[str, str]]:
        """A line is NAME COUNT, or in a table TITLE: and then its headings or its counts."""
        headings: dict[str, list[str]] = {}
        for name, *words in self._lines:
            if name.endswith(":"):
                for heading, word in zip(headings.setdefault(name, words), words, strict=False):
                    yield name[:-1] + heading, word
            elif words:
                yield name, words[0]


def _number(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 20 else None

"""Which agent a table of labels, patches or scores means by a name."""

from collections.abc import Collection, Iterable

AGENT_FIELDS = ("agent", "model_name_or_path", "model")


def folded(name: str | None) -> str:
    return (name or "").strip().lower()


def match_names(agents: Iterable[str | None], names: Collection[str]) -> dict[str | None, str]:
    """Each agent that the folded `names` hold, with its name there.

    A table often has only the model of `scaffold/model`, or puts a vendor before it. So the last
    part is enough, unless that name is another agent's in full.
    """
    full = {agent: folded(agent) for agent in agents if agent}
    spare = set(names).difference(full.values())
    found: dict[str | None, str] = {}
    for agent, name in full.items():
        alike = [name] if name in names else [x for x in spare if _last(x) == _last(name)]
        if len(alike) == 1:
            found[agent] = alike[0]
    return found


def _last(name: str) -> str:
    return name.rpartition("/")[2]

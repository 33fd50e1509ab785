"""The cases in a test's table: parametrized, looped over, or marked one by one."""

import re

from pytest_patchverdict.patch import Brackets, Item, levels, spelled, split

_TABLE = re.compile(
    r"parametri[sz]e|parameterized|\beach\b|cases\b|\btests\b|\btts?\b|table|\bstruct\b|Source\b"
    r"|scenarios|\bfor\b.* (?:in|of)\b|\brange\b|params\b|examples|Stream \. of",
    re.IGNORECASE,
)
_NOT_TABLE = re.compile(
    r"^(?!.*(?:parametri|\bfor\b|\beach\b)).*(?:assert|expect|want|==)", re.IGNORECASE
)
# A case that takes a line of its own, outside any brackets.
ROW_MARK = re.compile(r"\s*(?:#\[(?:test_)?case\b|@(?:\w+\.)?example\(|\$\{.*\} *\| *\$\{)")


def table_rows(items: list[Item]) -> list[list[Item]]:
    """The cases of each table of tests."""
    rows = _records(items)
    for level in levels(items):
        for index, table in enumerate(level):
            if isinstance(table, Brackets) and not table.opens:
                rows += _records(table.items)
            elif isinstance(table, Brackets) and _is_table(level, index):
                rows += split(table.items, ",")
    return rows


def _records(items: list[Item]) -> list[list[Item]]:
    """Where a table's start is out of sight, its rows are known by their own several values."""
    found = []
    for part in split(items, ",") if any(item.text == "," for item in items) else ():
        *label, last = part
        is_labelled = spelled(label) in ("", "pytest . param", "Arguments . of", "arguments")
        is_labelled |= len(label) == 2 and label[1].text == ":" and last.text == "{"
        if is_labelled and isinstance(last, Brackets):
            is_cut = not (last.opens and last.closes)
            found += [part] * (is_cut or len(split(last.items, ",")) > 1)
    return found


def _is_table(level: list[Item], index: int) -> bool:
    table = level[index]
    if index and not getattr(level[index - 1], "opens", True):
        return table.text == "{" and level[index - 1].last is table.line  # Go's `}{`
    is_call = index and table.text == "(" and level[index - 1].text not in ("=", "in", ",")
    head = (
        table.line.text[:300].rpartition(table.text)[0]
        if table.line is not table.last
        else table.line.text[:300]
    )
    if is_call:
        return bool(index > 2 and spelled(level[index - 3 : index]) == "Stream . of")
    if index and level[index - 1].text == "{":
        return any(item.text == "struct" for item in level[max(index - 2, 0) : index])
    if index == 2 and getattr(level[0], "kind", "") == "string" and level[1].text == ",":
        return table.text != "{" and (table.line is not level[0].line or bool(_TABLE.search(head)))
    return (
        bool(_TABLE.search(head))
        and not _NOT_TABLE.search(head)
        and (table.text != "{" or bool(re.search(r"Source|\]|(?i:cases) = $", head)))
    )

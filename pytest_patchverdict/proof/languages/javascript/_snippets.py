"""Turns the JavaScript in an issue into statements that run one by one."""

import re
from collections.abc import Iterator

from pytest_patchverdict.patch import syntax_tree

_ES_IMPORT = re.compile(
    r"""import\s*(?:(\w+)\s*,?\s*)?(?:\*\s*as (\w+)|(\{.*\}))?\s*(?:from)?\s*(["'].*["'])""", re.S
)


def statements(block: str) -> Iterator[str]:
    """Each is run in a `try` of its own, so all declarations become `var`."""
    block = re.sub(r"(?m)^> ", "", block)
    for node in syntax_tree("issue.js", block.encode()).named_children:
        text = (node.text or b"").decode()
        if node.has_error or node.type in ("labeled_statement", "export_statement"):
            return  # people paste the output under the code
        if node.type == "import_statement" and (found := _ES_IMPORT.match(text)):
            default, whole, named, name = found.groups()
            targets = [
                default and f"{{default: {default}}}",
                whole,
                named and named.replace(" as ", ": "),
            ]
            loads = (f"var {x} = await patchverdict.load({name})" for x in targets if x)
            yield "; ".join(loads)
        elif node.type == "expression_statement":
            yield f"patchverdict.show(({text.rstrip(';')}\n))"
        elif node.type != "comment":
            text = re.sub(r"^(?:const|let)\b", "var", text)
            yield re.sub(r"^((?:class|async function|function) (\w+))", r"var \2 = \1", text)

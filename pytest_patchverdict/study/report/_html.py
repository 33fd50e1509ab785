"""Self-contained pages, whose content-security policy allows their own style and script alone."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from importlib.resources import files
from itertools import groupby
from urllib.parse import quote

import jinja2
import msgspec
from markupsafe import Markup, escape

from pytest_patchverdict._text import printable
from pytest_patchverdict.study.report._document import Block, Heading

_STYLE_SHEETS = {
    "report": ("theme.css", "report.css"),
    "triage": ("theme.css", "triage.css", "case.css"),
}
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_UNBROKEN = re.compile(r"\[[-+\d.%]{1,12}, [-+\d.%]{1,12}\]|(?<![\w-])--[a-z][a-z-]{0,30}")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


def render_html(title: str, blocks: Sequence[Block]) -> str:
    sections = [block for block in blocks if isinstance(block, Heading) and block.level == 2]
    runs = [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]
    return "".join(stream_page("report", title=title, runs=runs, sections=sections))


def stream_page(name: str, *, entry: str | None = None, **context: object) -> Iterator[str]:
    """The template of this name, in pieces, with its styles and the `entry` script inlined."""
    style = "".join(map(_asset, _STYLE_SHEETS[name]))
    script = _bundle(entry) if entry else ""
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = _environment().get_template(f"{name}.html")
    return template.generate(context, style=style, script=script, policy=policy)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_patchverdict.study.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_function"] = lambda value: msgspec.json.encode(value).decode()
    environment.policies["json.dumps_kwargs"] = {}
    environment.filters.update(
        printable=printable,
        quote=quote,
        base64=_base64,
        prose=_prose,
    )
    return environment


def _prose(text: str) -> Markup:
    """Escaped text with code between backticks. No line breaks inside an interval or a flag."""
    whole = _UNBROKEN.sub(r'<span class="unbroken">\g<0></span>', str(escape(printable(text))))
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", whole))


def _bundle(entry: str) -> str:
    """A page on disk cannot import modules, so they are joined, each after those that it imports.

    They then share one scope, and no two may declare the same name.
    """
    sources: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    due = [entry]
    for name in due:
        sources[name] = _asset("script", name)
        imports[name] = _IMPORT.findall(sources[name])
        due += [each for each in imports[name] if each not in due]
    ordered = TopologicalSorter(imports).static_order()
    return "\n".join(_EXPORT.sub("", _IMPORT.sub("", sources[name])) for name in ordered)


def _asset(*path: str) -> str:
    return files("pytest_patchverdict.study.report").joinpath("templates", *path).read_text("utf-8")


def _allow(source: str) -> str:
    if not source:
        return "'none'"
    return f"'sha256-{_base64(hashlib.sha256(source.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()

"""The settings with which a project runs Django's tests."""

import re

from pytest_patchverdict.proof.languages.python._layout import CONFIGS, Layout

VARIABLE = "DJANGO_SETTINGS_MODULE"
_NAMED = re.compile(rf"""(?:{VARIABLE}["']?\]?\s*[,=:]|--settings|--ds)[\s="']*([\w.]+)""")


def settings_for_tests(project: Layout) -> str | None:
    """Those that its test runner's settings or its own commands name. Others may be for serving."""
    configs = "\n".join(project.file(name) for name in CONFIGS if name != "pyproject.toml")
    pytest = str(project.setting("tool", "pytest")).replace("', '", " ")
    names = _NAMED.findall(f"{pytest}\n{configs}")
    for line in project.tasks:
        names += [x for x in _NAMED.findall(line) if re.search(r"test|\bci\b", line)]
    return next((name for name in names if settings_file(project, name)), None)


def default_settings(project: Layout) -> str | None:
    return next(iter(_NAMED.findall(project.file("manage.py"))), None)


def settings_file(project: Layout, name: str) -> str | None:
    stem = name.replace(".", "/")
    files = (f"{x}/{stem}{y}" for x in project.source_folders for y in (".py", "/__init__.py"))
    return next((x.lstrip("/") for x in files if x.lstrip("/") in project.repository.base), None)

"""Python's runners, environments, extension modules and checkers, on small real projects."""

import base64
import hashlib
import json
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from pytest_patchverdict.proof import Checkout, Job, open_workspace
from pytest_patchverdict.study.engine import keyword_settings
from tests.making import BUGGY, FIX, FIXED, diff, git, write_files
from tests.proof.conftest import FILES, WITH_PYTEST, WITH_TEST, changing, rewrite

UNITTEST = """import unittest
class T(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self):
        with self.subTest(1): self.assertEqual(1, 2, "wrong sum")
    @unittest.skip("")
    def test_later(self): pass
"""
DJANGO = "import django.test\n" + UNITTEST.replace(
    "unittest.TestCase", "django.test.SimpleTestCase"
).replace("(self): pass", "(self): assert django.conf.settings.SECRET_KEY == 'x'")
PYTEST = """import pytest
@pytest.mark.parametrize("n", [1])
def test_good(n, tmp_path): pass
def test_bad(): assert 1 == 2, "wrong sum"
@pytest.mark.xfail
def test_later(): assert False
"""
MANAGE = """import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""
RUNTESTS = """import sys, django, django.conf, django.test.runner
django.conf.settings.configure(SECRET_KEY="x")
django.setup()
sys.exit(django.test.runner.DiscoverRunner().run_tests(sys.argv[1:]))
"""
SETTINGS = "SECRET_KEY = 'x'\n"


def suite(tests, **more):
    files = {"tests/__init__.py": "", "tests/test_a.py": tests, "tests/test_b.py": "def test_(("}
    return files | more


PROJECTS = {
    "unittest": suite(UNITTEST),
    "pytest": suite(PYTEST),
    "pytest, with a folder that it does not enter": suite(PYTEST)
    | {"tests/samples/test_c.py": PYTEST, "tox.ini": "[pytest]\nnorecursedirs = samples\n"},
    "pytest, on the folder that its command names": suite(PYTEST)
    | {"docs/test_c.py": PYTEST, "scripts/test.sh": "coverage run -m pytest tests $@\n"},
    "manage.py": suite(DJANGO) | {"manage.py": MANAGE, "settings.py": SETTINGS},
    "manage.py, with settings for tests": suite(DJANGO)
    | {"manage.py": MANAGE, "settings.py": "1 / 0", "quick.py": SETTINGS}
    | {"Makefile": "run:\n\t./manage.py runserver --settings=settings\n"}
    | {"scripts/test": "./manage.py test \\\n  --settings=quick\n"},
    "django-admin": suite(DJANGO)
    | {"quick.py": SETTINGS, "tox.ini": "[testenv]\nsetenv = DJANGO_SETTINGS_MODULE = quick\n"},
    "runtests.py": suite(DJANGO) | {"runtests.py": RUNTESTS},
}


def run_suite(checkout, is_whole=True, **settings):
    with open_workspace(checkout, keyword_settings(settings)) as workspace:
        groups = tuple(workspace.projects.groups(workspace.base))
        run = workspace.run({}, Job(targets=groups, is_whole=is_whole), 300)
    assert run.finished >= set(groups), run
    return run


def assert_read(run):
    def of(word):
        (test,) = (y for x, y in run.tests.items() if word in x.rpartition("::")[2])
        return test

    assert [of(x).status for x in ("good", "bad", "later")] == ["passed", "failed", "skipped"]
    assert "wrong sum" in of("bad").error


@pytest.mark.parametrize("runner", PROJECTS)
def test_a_runner_is_found_and_each_outcome_read(project, bare_python, runner):
    settings = {"python": bare_python} if runner == "unittest" else WITH_PYTEST
    run = run_suite(project(PROJECTS[runner]), **settings)
    assert_read(run)
    assert run.tests["tests/test_b.py"].cause in ("load", "syntax")


def test_a_folder_that_django_refuses_does_not_stop_the_others(project):
    refusal = "import sys\nif 'maps.tests' in sys.argv: sys.exit(print('No database for maps.'))\n"
    more = {"manage.py": refusal + MANAGE, "maps/tests.py": DJANGO}
    files = PROJECTS["manage.py"] | more | {"tests/test_b.py": ""}
    run = run_suite(project(files), is_whole=False, **WITH_PYTEST)
    assert_read(run)
    assert run.tests["maps/tests.py"].error == "No database for maps."


def test_a_crash_is_laid_on_its_test_and_the_other_files_still_run(prove, project):
    at = project(FILES | {"tests/test_basket_z.py": "def test_it(): pass\n"})
    proof = prove(rewrite("import os\nos._exit(9)"), at=at)
    assert proof.verdict == "reject"
    assert set(proof.tests) == {"tests/test_basket.py::test_empty"}


def test_doctests_run_where_pytest_is_set_to_run_them(prove, project):
    till = '"""\n>>> total([5])\n0\n"""\nfrom shop.basket import total\n'
    files = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "shop/till.py": till}
    proof = prove(FIX + WITH_TEST, at=project(FILES | files), **WITH_PYTEST)
    assert proof.verdict == "reject" and "shop/till.py::shop.till" in proof.tests


def test_a_file_that_only_names_its_scenarios_holds_tests(project):
    files = {"tests/test_bdd.py": "scenarios('sums.feature')\n", "tests/test_tools.py": "X = 1\n"}
    with open_workspace(project(files), keyword_settings({})) as workspace:
        assert list(workspace.projects.groups(workspace.base)) == ["tests/test_bdd.py"]


def environment(prefix, files=()):
    """Gives its folder of packages."""
    venv.create(prefix, symlinks=True)
    (packages,) = prefix.glob("lib/*/site-packages")
    write_files(packages, dict(files))
    return packages


def mark(folder):
    return base64.urlsafe_b64encode(hashlib.sha256(bytes(folder)).digest()).decode()[:8]


@pytest.mark.parametrize(
    "maker", ["uv", "poetry", "hatch", "pipenv", "conda", "tox", "worktree", "active"]
)
def test_the_projects_environment_is_found(project, tmp_path, monkeypatch, maker):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    files = {"pyproject.toml": "[project]\nname = 'shop'\n", "environment.yml": "name: till\n"}
    at = project(FILES | files | {"shop/__init__.py": "import helper\n"})
    top = at.repository
    prefix = {
        "poetry": home / f".cache/pypoetry/virtualenvs/shop-{mark(top)}-py3.11",
        "hatch": home / f".local/share/hatch/env/virtual/shop/{mark(top)}/shop",
        "pipenv": home / ".local/share/virtualenvs/shop-12345678",
        "conda": tmp_path / "forge/envs/till",
        "tox": top / ".tox/py311",
        "active": tmp_path / "beside",
    }.get(maker, top / ".venv")
    monkeypatch.setenv("VIRTUAL_ENV", f"{top}/../beside")
    environment(prefix, {"helper.py": "", "shop-1.0.dist-info/METADATA": ""})
    environment(top / ".tox/docs", {"shop-1.0.dist-info/METADATA": ""})
    write_files(prefix, {".project": str(top)})
    write_files(home, {".conda/environments.txt": f"{tmp_path}/forge/envs/till\n"})
    if maker == "worktree":
        git(top, "worktree", "add", "-q", str(tmp_path / "linked"))
        at = Checkout(tmp_path / "linked", at.commit)
    assert run_suite(at).having("passed") == ["tests/test_basket.py::test_empty"]


def test_looking_for_the_environment_runs_nothing_of_the_checkout(project, tmp_path):
    at = project(FILES)
    environment(at.repository / ".venv", {"shop.pth": f"{at.repository}\n"})
    write_files(at.repository, {"sitecustomize.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    assert run_suite(at).having("passed") and not (tmp_path / "ran").exists()


FINDER = """import os, sys
from importlib.util import spec_from_file_location
MAPPING = %r
class Finder:
    _redirections = %r
    @staticmethod
    def find_spec(name, path=None, target=None):
        stem = name.replace("shop", %r).replace(".", "/")
        for file in filter(os.path.isfile, [stem + ".py", stem + "/__init__.py"]):
            return spec_from_file_location(name, file)
sys.meta_path.insert(0, Finder)
"""


def install(kind, packages, source):
    """Leaves what each kind of install does for the package in `source`."""
    top, folder = source.parents[1], str(source)
    origin = json.dumps({"url": top.as_uri()})
    write_files(packages / "shop-1.dist-info", {"direct_url.json": origin, "RECORD": ""})
    if kind == "path":
        write_files(packages, {"shop.pth": f"{source.parent}\n"})
    elif kind == "link":
        (packages / "shop").symlink_to(source)
    elif kind == "tree of links":
        tree = top / "build/__editable__.shop-1-py3-none-any"
        shutil.copytree(source, tree / "shop", copy_function=lambda x, y: Path(y).symlink_to(x))
        write_files(packages, {"shop.pth": f"{tree}\n"})
    elif kind == "copy":
        shutil.copytree(source, packages / "shop")
        write_files(packages, {"shop-1.dist-info/RECORD": "shop/__init__.py,,\nshop/basket.py,,\n"})
    else:
        maps = (
            [{"shop": folder}, {}] if "finder" in kind else [{}, {"shop": f"{folder}/__init__.py"}]
        )
        finder = FINDER % (*maps, folder)
        write_files(packages, {"__editable__shop.py": finder, "x.pth": "import __editable__shop\n"})


@pytest.mark.parametrize(
    "kind", ["path", "link", "tree of links", "copy", "finder", "redirection", "finder of a clone"]
)
def test_an_installed_project_is_tested_in_the_copy(project, kind):
    """The user's checkout can be seen, and differs from the commit."""
    folder = "code/shop" if kind == "path" else "code/main"
    files = {x.replace("shop/", f"{folder}/"): y for x, y in FILES.items()}
    files["pyproject.toml"] = "[project]\nname = 'shop'\n"
    files[f"{folder}/__init__.py"] = (
        "import importlib.util as x\nassert not x.find_spec('shop.new')"
    )
    at = project(files)
    top = project(files).repository if "clone" in kind else at.repository
    write_files(top / folder, {"new.py": "", "basket.py": "1 / 0"})
    install(kind, environment(at.repository / ".venv"), top / folder)
    assert run_suite(at, mount=[top]).having("passed") == ["tests/test_basket.py::test_empty"]


def test_a_module_that_comes_from_the_checkout_gives_no_verdict(prove, project, tmp_path):
    reach = f"import sys\nsys.path.insert(0, {str(tmp_path / 'project0/extra')!r})\nimport rates\n"
    at = project(FILES | {"extra/rates.py": "", "shop/__init__.py": reach})
    assert prove(FIX + WITH_TEST, at=at, mount=[at.repository]).verdict == "review"


EXTENSION = """#include <Python.h>
static PyObject *half(PyObject *self, PyObject *n) { return PyLong_FromLong(PyLong_AsLong(n) %s); }
static PyMethodDef methods[] = {{"half", half, METH_O, 0}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", 0, -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
HALVES = "from calc._fast import half\n\n\ndef test_even():\n    assert half(4) == 2\n"
ROUNDS = {"tests/test_fast.py": HALVES + "\n\ndef test_down():\n    assert half(-3) == -2\n"}
NATIVE = {
    "calc/__init__.py": "",
    "calc/_fast.c": EXTENSION % "/ 2",
    "tests/test_fast.py": HALVES,
    ".gitignore": "*.so\n",
}
BUILDS = {
    "setuptools": {
        "setup.py": "from setuptools import Extension, setup\n"
        "setup(packages=['calc'], ext_modules=[Extension('calc._fast', ['calc/_fast.c'])])\n"
    },
    "mesonpy": {
        "pyproject.toml": "[build-system]\nbuild-backend = 'mesonpy'\nrequires = []\n"
        "[project]\nname = 'calc'\nversion = '1'\n",
        "meson.build": "project('calc', 'c')\n"
        "python = import('python').find_installation(pure: false)\n"
        "python.install_sources('calc/__init__.py', subdir: 'calc')\n"
        "python.extension_module('_fast', 'calc/_fast.c', install: true, subdir: 'calc')\n",
    },
}


@pytest.mark.parametrize("backend", BUILDS)
def test_an_extension_is_built_for_each_tree_and_the_users_own_is_not_used(prove, project, backend):
    files = NATIVE | BUILDS[backend]
    at = project(files)
    write_files(at.repository, {f"calc/_fast{sysconfig.get_config_var('EXT_SUFFIX')}": "stale"})
    patch = changing(files, ROUNDS | {"calc/_fast.c": EXTENSION % ">> 1"})
    proof = prove(patch, at=at, issue="half(-3) should be -2", **WITH_PYTEST)
    assert proof.verdict == "accept", proof


def test_trees_with_the_same_compiled_sources_share_a_build(project):
    stamp = "import time\nopen('calc/stamp.py', 'w').write(f'TIME = {time.time_ns()}')\n"
    files = NATIVE | {"setup.py": f"{stamp}ext_modules = []\n"}
    edits = {"calc/_fast.c": "", "calc/__init__.py": "# new\n"}
    with open_workspace(project(files), keyword_settings(WITH_PYTEST)) as workspace:
        edits = workspace.apply(changing(files, edits).encode()).edits
        workspace.repository.changed.update(edits)
        job = Job(kind="snippet", targets=("x.py",), code=("from calc.stamp import *; TIME",))
        trees = [{}, edits, *({name: edits[name]} for name in sorted(edits))]
        runs = [workspace.run(tree, job).tests.popitem()[1] for tree in trees]
    base, both, python, native = (int(run.output) for run in runs)
    assert base == python != both == native


def test_a_compiled_module_does_not_hide_a_change_to_its_python(prove, project):
    at = project(FILES | {".gitignore": "*.so\n"})
    write_files(at.repository, {"shop/basket.so": "stale"})
    assert prove(FIX + WITH_TEST, at=at).verdict == "accept"


UNTYPED, UNUSED = "\n\ndef spare(x):\n    return x\n", "import os\n"
HOOK = "repos:\n- repo: x\n  hooks:\n  - id: ruff\n    exclude: ^tests/\n"
CHECKED = {
    "ruff": ({"ruff.toml": "lint.select = ['F']\nexclude = ['tests']\n"}, UNUSED),
    "ruff, by its command": ({"Makefile": "lint:\n\truff check --fix shop\n"}, UNUSED),
    "ruff, by pre-commit": ({".pre-commit-config.yaml": HOOK}, UNUSED),
    "mypy": ({"mypy.ini": "[mypy]\ndisallow_untyped_defs = True\n"}, UNTYPED),
    "mypy, by its command": (
        {"tox.ini": "[testenv]\ncommands = mypy --strict {posargs:shop}\n"},
        UNTYPED,
    ),
    "pyright": ({"pyrightconfig.json": '{"include": ["shop"]}'}, "\nN: int = ''\n"),
}


@pytest.mark.parametrize("checker", CHECKED)
def test_only_new_errors_in_files_that_the_project_checks_count(prove, project, checker):
    settings, fault = CHECKED[checker]
    files = FILES | settings | {"shop/old.py": fault, "shop/new.py": ""}
    extra = {"shop/new.py": fault, "tests/helper.py": fault, "shop/old.py": f"# Moved.\n{fault}"}
    proof = prove(FIX + WITH_TEST + changing(files, extra), at=project(files), **WITH_PYTEST)
    places = {x.path for x in proof.row.findings if x.code == "new_check_errors"}
    assert (proof.verdict, places) == ("review", {"shop/new.py"}), proof


def test_a_project_that_only_formats_with_ruff_is_not_linted(prove, project):
    files = FILES | {"ruff.toml": "line-length = 100\n", "Makefile": "tidy:\n\truff format .\n"}
    patch = diff("shop/basket.py", BUGGY, UNUSED + FIXED) + WITH_TEST
    assert prove(patch, at=project(files), **WITH_PYTEST).verdict == "accept"

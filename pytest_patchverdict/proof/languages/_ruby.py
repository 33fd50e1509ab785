"""minitest and RSpec, under Bundler where the bundle is installed."""

import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job, Run, SetupError, TestResult
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._language import Language, Repository, Shell
from pytest_patchverdict.proof.languages._reports import not_loaded, read_report
from pytest_patchverdict.proof.sandboxes import Access

_TEST_FILE = re.compile(r"(?:(?:test|spec)_(?!helpers?\.)[^/]*|[^/]*_(?:test|spec))\.rb")
_NOT_THE_SUITE = re.compile(r"(?:^|/)(?:vendor|fixtures|templates|dummy)/|^test/system/")
_HOLDS_TESTS = re.compile(r"\b(?:def test_|describe\b|context\b|feature\b)|< *[\w:]*(?:Test|Spec)")
_MISSING_FILE = re.compile(r"cannot load such file -- (\S+)")
_LACKING = re.compile(r"Gem::(?:MissingSpec|Load)|Bundler::|Could not find (?:gem )?'")
_WHERE = "puts RbConfig::CONFIG.values_at('bindir', 'libdir'), Gem.path"


class Ruby(Language):
    suffixes = (".rb",)
    manifests = ("Gemfile", "Rakefile", ".rspec")
    harness = (".rspec", "spec_helper.rb", "rails_helper.rb", "test_helper.rb")
    ignored = (r"Gemfile\.lock", "vendor/bundle/")
    # Tests often stub File and Dir.
    probe = '(::IO.new(::IO.sysopen("MARK", "w")).close rescue nil);'
    can_list = True
    can_select = True

    @classmethod
    def choose(cls, repository: Repository, root: str) -> Language | None:
        project, tree = cls(repository, root), repository.base.edited(repository.changed)
        own = [x for x in tree if x.endswith(".rb") and not project.local(x).startswith("..")]
        # Ruby among a project's tests alone is a sample, or a tool that came with them.
        has_code = not all(map(is_test_path, own))
        return project if has_code and any(map(project._is_named_as_test, own)) else None

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        folder = posixpath.dirname(near) if is_test_path(near) else "test"
        return posixpath.join(
            folder, label + ("_spec.rb" if near.endswith("_spec.rb") else "_test.rb")
        )

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        if missing := _MISSING_FILE.search(failure.error):
            name = missing[1].removesuffix(".rb")
            known = (*self.repository.base, *self.repository.changed)
            first = f"/{name.partition('/')[0]}"
            is_own = any(f"{first}/" in f"/{x}" or f"/{x}".endswith(f"{first}.rb") for x in known)
            return not is_own and not name.startswith(("/", "."))
        return bool(_LACKING.search(failure.error))

    @cached_property
    def access(self) -> Access:
        variables = {"MT_CPU": "1", "PARALLEL_WORKERS": "1"}
        if any((top / self.path("vendor/bundle")).is_dir() for top in self.repository.work_trees):
            variables["BUNDLE_PATH"] = "vendor/bundle"
        if not self.repository.sandbox.shares_host:
            return Access(variables=variables)
        if shutil.which("ruby") is None:
            raise SetupError("ruby is not on the PATH")
        version = re.search(r"\d[\d.]*", self.file(".ruby-version"))
        chosen = (
            dict.fromkeys(("RBENV_VERSION", "ASDF_RUBY_VERSION"), version[0]) if version else {}
        )
        asked = subprocess.run(
            ["ruby", "-e", _WHERE], cwd="/", env=chosen | os.environ, capture_output=True, text=True
        )
        if asked.returncode:
            raise SetupError(f"ruby does not start: {asked.stderr.strip()}")
        programs, library, *gems = asked.stdout.splitlines()
        variables["GEM_PATH"] = os.pathsep.join(gems)
        return Access(list(map(Path, (programs, library, *gems))), [Path(programs)], variables)

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        texts = tree.texts(filter(self._is_named_as_test, among))
        return [path for path, text in texts.items() if _HOLDS_TESTS.search(text)]

    def _is_named_as_test(self, path: str) -> bool:
        local = self.local(path)
        is_named = _TEST_FILE.fullmatch(posixpath.basename(path)) and is_test_path(path)
        return (
            bool(is_named)
            and not local.startswith(("lib/", "app/"))
            and not _NOT_THE_SUITE.search(local)
        )

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        """By a `require`, or by the name of its class, as a helper or Rails loads most files."""
        stem = PurePosixPath(source).stem
        used = re.compile(
            rf"""\brequire.*["'/]{re.escape(stem)}(?:\.rb)?["']"""
            rf"|describe[ (][\w:]*\b{re.escape(stem.title().replace('_', ''))}\b(?!::)"
        )
        return [path for path, text in tests.items() if used.search(text)]

    def run(self, job: Job, shell: Shell) -> Run:
        files: dict[str, list[str]] = {}
        for path in job.targets:
            runner = "parse" if job.kind == "loads" else self._runner(path, shell.tree)
            files.setdefault(runner, []).append(path)
        result = Run()
        for runner, paths in files.items():
            result.add(self._run(runner, paths, job, shell))
        return result

    def _runner(self, path: str, tree: Tree) -> str:
        helpers = ("spec/spec_helper.rb", "spec/helper.rb", "test/test_helper.rb")
        text = "".join(tree.texts([path, *map(self.path, helpers)]).values())
        is_rspec = "RSpec" in text or self.path(".rspec") in tree or "minitest" not in text
        return "rspec" if path.endswith("_spec.rb") and is_rspec else "minitest"

    def _run(self, runner: str, paths: list[str], job: Job, shell: Shell) -> Run:
        added = " ".join(re.findall(r"\.libs\b.*", self.file("Rakefile"))).replace(".libs", "")
        request = {
            "files": {self.local(path): path for path in paths},
            "folders": ["lib", "test", "spec", *re.findall(r"\w[\w/.-]*", added)],
            "only": job.only,
            "is_list": job.kind == "list",
        }
        files = self.repository.inside / "request.json", self.repository.report
        words = ["ruby", self.repository.guest("tests.rb"), runner, *map(str, files)]
        ended = shell.run(
            words, request, **{"PATCHVERDICT_UNBUNDLED": "1"} if runner == "parse" else {}
        )
        # RSpec prints an error's class and its message on two lines.
        ended = ended._replace(output=re.sub(r"(?m)^([\w:]+Error:)\n +", r"\1 ", ended.output))
        return read_report(paths, ended) or not_loaded(paths, ended)

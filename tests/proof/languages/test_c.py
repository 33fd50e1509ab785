"""CMake and CTest."""

import pytest

from pytest_patchverdict.proof import Job, open_workspace
from pytest_patchverdict.proof._hunks import hunks_of
from pytest_patchverdict.proof._tree import Blob
from pytest_patchverdict.proof.languages import with_tests_of
from pytest_patchverdict.study.engine import keyword_settings
from tests.proof.conftest import changing
from tests.proof.languages.running import assert_read, run_suite, unloaded

START = "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()\n"
STRICT = "add_compile_options(-std=c89 -pedantic -Wall -Werror)\n"
LOOP = """add_library(calc calc.c)
foreach(name %s)
  add_executable(${name} tests/${name}.c)
  target_link_libraries(${name} calc)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
"""
HALF = """int half(int n) {
    int by = 2;
    switch (n < 0) {
    case 1:
        return %s;
    }
    return n / by;
}
"""


def program(condition):
    main = f"int main(void) {{ assert({condition}); return 0; }}\n"
    return f"#include <assert.h>\nint half(int);\n{main}"


def test_each_outcome_is_read_and_a_program_that_does_not_build_spoils_only_itself(project):
    disabled = "set_tests_properties(later PROPERTIES DISABLED TRUE)\n"
    script = "add_test(NAME script COMMAND sh -c true)\n"
    files = {
        "CMakeLists.txt": START + LOOP % "good bad later broken" + disabled + script,
        "calc.c": HALF % "0",
        "tests/good.c": program("1"),
        "tests/bad.c": program('!"wrong sum"'),
        "tests/later.c": program("1"),
        "tests/broken.c": program("("),
    }
    run = run_suite(project(files))
    assert_read(run)
    assert unloaded(run) == ["tests/broken.c"]
    assert run.tests["CMakeLists.txt::script"].status == "passed"


def test_a_fix_with_a_new_test_program_is_followed_under_strict_flags(prove, project):
    files = {
        "CMakeLists.txt": START + STRICT + LOOP % "even",
        "calc.c": HALF % "n / by",
        "tests/even.c": program("half(4) == 2"),
    }
    changes = {
        "CMakeLists.txt": START + STRICT + LOOP % "even odd",
        "calc.c": HALF % "(n - 1) / by",
        "tests/odd.c": program("half(-3) == -2"),
    }
    proof = prove(changing(files, changes), at=project(files))
    assert proof.verdict == "accept", proof
    assert {check.outcome for check in proof.checks.values()} == {"passed"}, proof


def test_nothing_of_one_trees_build_serves_another_that_differs(project):
    written = 'file(WRITE ${CMAKE_BINARY_DIR}/by.h "#define BY %d")\n'
    lists = START + "%sinclude_directories(${CMAKE_BINARY_DIR})\n" + LOOP.replace("%s", "even")
    files = {
        "CMakeLists.txt": lists % (written % 2),
        "calc.c": '#include "by.h"\nint half(int n) { return n / BY; }\n',
        "tests/even.c": program("half(4) == 2"),
    }
    with open_workspace(project(files), keyword_settings({})) as workspace:
        workspace.projects.groups(workspace.base)

        def cause(line):
            edits = {"CMakeLists.txt": Blob((lists % line).encode())}
            run = workspace.run(edits, Job(targets=("tests/even.c",)), 300)
            return run.of("tests/even.c::even").status, run.of("tests/even.c::even").cause

        assert cause(written % 2) == ("passed", "")
        assert cause(written % 4) == ("failed", "assertion")
        assert cause("") == ("failed", "load")


@pytest.mark.parametrize("lists", [{}, {"CMakeLists.txt": "add_library(calc calc.c)\n"}])
def test_c_without_ctest_has_no_project(project, lists):
    with open_workspace(project({"calc.c": ""} | lists), keyword_settings({})) as workspace:
        assert workspace.projects.of("calc.c") is None


@pytest.mark.parametrize(
    "shape",
    [
        "add_library(calc CODE.c latest.c)\nadd_test(NAME CHECK COMMAND x)\n",
        "# For tests too.\nadd_library(calc\n  CODE.c # (\n)\nset_tests_properties(CHECK)\n",
        "add_library(a CODE.c)\nadd_executable(b tests/b.c)\ntarget_link_libraries(b CHECK)\n",
        'set(ALL CHECK)\nset(X "CODE)")\nforeach(x ${ALL})\n  add_test(${x} ${x})\nendforeach()\n',
    ],
)
def test_one_versions_build_is_joined_with_the_others_tests(shape):
    def filled(code, check):
        return shape.replace("CODE", code).replace("CHECK", check).encode()

    assert with_tests_of("CMakeLists.txt", filled("a", "b"), filled("c", "d")) == filled("a", "d")


@pytest.mark.parametrize(("path", "shape"), [("a.c", "%s"), ("A.java", "class A {\n%s}\n")])
@pytest.mark.parametrize(
    "case",
    ["case 1:\n return 7;", "case 2: /* or */ case 1:\n return 7;", "case 3:\n // so\n return 0;"],
)
def test_a_probe_stands_after_the_label_that_leads_to_it(path, shape, case):
    old = shape % "int f(int n) {\n switch (n) {\ncase 1:\n return 0;\n }\n}\n"
    new = old.replace("case 1:\n return 0;", case).encode()
    (hunk,) = hunks_of(path, old.encode(), new)
    assert [site.start for site in hunk.sites] == [new.index(b"return")]


def test_a_cpp_test_may_be_added_in_the_test_folders_own_lists(prove, project):
    lists = LOOP.partition("\n")[2].replace("tests/${name}.c", "${name}.cpp")
    files = {
        "CMakeLists.txt": START.replace(" C)", " CXX)")
        + "add_library(calc calc.cpp)\nadd_subdirectory(tests)\n",
        "calc.cpp": HALF % "n / by",
        "tests/CMakeLists.txt": lists % "even",
        "tests/even.cpp": program("half(4) == 2"),
    }
    changes = {
        "calc.cpp": HALF % "(n - 1) / by",
        "tests/CMakeLists.txt": lists % "even odd",
        "tests/odd.cpp": program("half(-3) == -2"),
        "tests/even.cpp": program("half(4) == 2 && half(0) == 0"),
    }
    proof = prove(changing(files, changes), at=project(files))
    assert proof.verdict == "accept", proof

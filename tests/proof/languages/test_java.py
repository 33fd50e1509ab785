"""Maven, on Debian's packages, and the build files of both Maven and Gradle."""

import pytest

from pytest_patchverdict.proof import Job, open_workspace
from pytest_patchverdict.proof._hunks import function_entries
from pytest_patchverdict.proof._probes import _probed
from pytest_patchverdict.proof.languages import with_tests_of
from pytest_patchverdict.study.engine import keyword_settings
from tests.proof.languages.running import assert_read

PLUGINS = "".join(
    f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    for name, version in (("resources", "2.6"), ("compiler", "3.1"), ("surefire", "2.12.4"))
)
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>acme</groupId><artifactId>shop</artifactId><version>1</version>
<properties>
<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies>
<build><plugins>{PLUGINS}</plugins></build></project>
"""
SOURCE, TESTS = "src/main/java/acme/Shop.java", "src/test/java/acme/ShopTest.java"
FILES = {
    "pom.xml": POM,
    SOURCE: "package acme;\nclass Shop {\n  static int used() { return 1; }\n"
    "  static int unused() { return 2; }\n}\n",
    TESTS: """package acme;
import org.junit.*;
public class ShopTest {
  @Test public void good() { Shop.used(); }
  @Test public void bad() { Assert.fail("wrong sum"); }
  @Ignore @Test public void later() {}
}
""",
}


def test_maven_gives_each_outcome_and_the_probes_that_were_reached(project, tmp_path, monkeypatch):
    (tmp_path / "home/.m2").mkdir(parents=True)
    (tmp_path / "home/.m2/repository").symlink_to("/usr/share/maven-repo")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with open_workspace(project(FILES), keyword_settings({})) as workspace:
        assert list(workspace.projects.groups(workspace.base)) == [TESTS]
        sites = sorted(function_entries(SOURCE, FILES[SOURCE].encode()))
        edits = _probed(workspace, {}, dict(enumerate(sites)))
        run = workspace.run(edits, Job(targets=(TESTS,)), 600)
    assert_read(run)
    assert run.marks == {0} and run.finished == {TESTS}


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("pom.xml", POM.replace(">1<", ">CODE<").replace("4.x", "CHECK")),
        ("pom.xml", POM.replace("3.1", "CODE").replace("2.12.4", "CHECK")),
        ("build.gradle", "dependencies {\n  api 'CODE'\n  testImplementation 'CHECK'\n}\n"),
        ("build.gradle.kts", 'version = "CODE"\ntasks.test {\n  exclude("CHECK")\n}\n'),
    ],
)
def test_one_versions_build_is_joined_with_the_others_tests(path, shape):
    def filled(code, check):
        return shape.replace("CODE", code).replace("CHECK", check).encode()

    assert with_tests_of(path, filled("a", "b"), filled("c", "d")) == filled("a", "d")

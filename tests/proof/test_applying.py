"""Patches that git or GNU patch can apply are taken as their bytes are, and no others."""

import subprocess

import pytest

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.proof import Checkout
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff, git, write_files
from tests.proof.conftest import FILES, LOADS, NEW_TESTS, WITH_TEST


def staged(folder, *options):
    git(folder, "add", "-A")
    words = ["git", "-C", folder, "diff", "--cached", *options]
    return subprocess.run(words, capture_output=True, check=True).stdout


def passes_its_test(row):
    return row.replay["own_fixed"] == [1, 1]


def test_a_latin_1_byte(replay, checkout):
    source = f"# coding: latin-1\n{FIXED}assert ord('\xe9') == 233\n"
    (checkout.repository / "shop/basket.py").write_bytes(source.encode("latin-1"))
    patch = staged(checkout.repository).decode("latin-1") + WITH_TEST
    assert passes_its_test(*replay(Attempt(issue=ISSUE, patch=patch, patch_encoding="latin-1")))


def test_hunks_out_of_order(replay, project):
    gap = "".join(f"A{n} = {n}\n" for n in range(10))
    files = FILES | {"shop/basket.py": f"TAX = 1\n{gap}{BUGGY}"}
    patch = diff("shop/basket.py", files["shop/basket.py"], f"TAX = 2\n{gap}{FIXED}")
    head, first, second = patch.split("\n@@")
    patch = f"{head}\n@@{second}@@{first}\n"
    assert passes_its_test(*replay(patch + WITH_TEST, at=project(files)))


def test_a_diff_between_two_folders(replay, tmp_path):
    write_files(tmp_path / "old", FILES)
    write_files(tmp_path / "new", FILES | {"shop/basket.py": FIXED, "tests/test_b.py": NEW_TESTS})
    made = subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True)
    assert passes_its_test(*replay(made.stdout.decode()))


def test_a_new_binary_file_and_a_new_link(replay, checkout):
    folder = checkout.repository
    (folder / "shop/rates.bin").write_bytes(b"\0\1\2")
    (folder / "shop/current.bin").symlink_to("rates.bin")
    write_files(folder, {"shop/basket.py": f"{FIXED}assert open('shop/current.bin').read()\n"})
    assert passes_its_test(*replay(staged(folder, "--binary").decode() + WITH_TEST))


def test_a_binary_file_without_its_content_is_no_fault_of_the_patch(prove, checkout):
    (checkout.repository / "shop/rates.bin").write_bytes(b"\0\1\2")
    proof = prove(staged(checkout.repository).decode() + FIX + WITH_TEST)
    assert (proof.verdict, proof.effects[LOADS]) == ("review", "holds")
    assert "shop/rates.bin" in proof.reason


def test_a_submodule_is_exported_and_may_be_bumped(replay, project):
    inner = project({"__init__.py": BUGGY}).repository
    outer = project(FILES | {"shop/basket.py": "from shop.sums import total\n"}).repository
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", inner, "shop/sums")
    git(outer, "commit", "-qm", "Add the sums")
    write_files(outer, {"shop/sums/__init__.py": FIXED})
    git(outer / "shop/sums", "commit", "-qam", "Fix")
    patch = staged(outer).decode() + WITH_TEST
    assert passes_its_test(*replay(patch, at=Checkout(outer, "HEAD")))


@pytest.mark.parametrize(
    ("patch", "applies"),
    [
        (FIX.replace("def total(prices)", "def total(p)"), True),
        (FIX.replace("\n", "\r\n"), True),
        ("\ufeff" + FIX.rstrip("\n"), True),
        (FIX.replace("[:-1]", "[9]"), False),
        (diff("shop/basket.py", None, FIXED), False),
        (diff("shop/basket.py", FIXED, BUGGY), False),
    ],
    ids=["stale context", "CRLF", "BOM", "other lines", "adds a file that exists", "applied"],
)
def test_what_applies(replay, patch, applies):
    assert replay(patch)[0].patch_applied is applies


def test_paths_cannot_leave_the_copy_and_the_checkout_is_unchanged(replay, checkout, tmp_path):
    folder, outside = checkout.repository, tmp_path / "outside"
    outside.mkdir()
    (folder / "shop/link").symlink_to(outside)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Link")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    paths = ["shop/link/a.py", f"shop/{'../' * 20}{outside}/b.py"]
    patches = [diff(path, None, "x = 1\n") for path in paths]
    judged = replay(*patches, FIX, at=Checkout(folder, "HEAD"))
    assert [each.patch_applied is True for each in judged] == [False, False, True]
    assert not list(outside.iterdir())
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

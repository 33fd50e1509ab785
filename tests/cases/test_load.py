import gzip
import json

import pytest
import yaml

from pytest_patchverdict.cases import index_cases
from tests.making import case

CLEAN = case("17", resolved=True, steps=[{"command": "pytest", "exit_code": 0}])
LINE = json.dumps(CLEAN)


def entries(tmp_path, text, name="cases.jsonl"):
    (tmp_path / name).write_bytes(text.encode())
    return index_cases(tmp_path / name).entries


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", f"\ufeff{LINE}\r\n\r\n"),
        ("a.jsonl", f"\n  \n{LINE}"),
        ("a.jsonl", json.dumps(CLEAN | {"id": 17, "resolved": 1})),
        ("a.jsonl", json.dumps(CLEAN | {"resolved": "TRUE"})),
        ("a.yaml", "\ufeff" + yaml.safe_dump(CLEAN).replace("\n", "\r\n")),
        ("a.yml", yaml.safe_dump([CLEAN])),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    (saved,), (clean,) = entries(tmp_path, text, name), entries(tmp_path, LINE)
    assert saved.load() == clean.load()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (LINE, "duplicate id `17`, first at"),
        (json.dumps(case("b", resloved=True)), "resolved"),
        (json.dumps(case("b", resolved="perhaps")), "resolved"),
        (json.dumps({"id": "b", "issue": "x"}), "patch"),
        (json.dumps(case("b", format_version=99)), "upgrade"),
        (LINE[:40], "JSON"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named_and_spoils_only_itself(tmp_path, line, words):
    problems = [entry.problem for entry in entries(tmp_path, f"{LINE}\n{line}\n")]
    (problem,) = filter(None, problems)
    assert len(problems) == 2 and "cases.jsonl:2" in problem and words in problem


def test_yaml_past_its_limits_is_refused(tmp_path):
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    (bomb,) = entries(tmp_path, "\n".join(["l0: &l0 text", *levels]), "bomb.yaml")
    (deep,) = entries(tmp_path, "[" * 50_000, "deep.yaml")
    assert "alias" in bomb.problem and "nesting" in deep.problem


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jsonl", lambda text: text.encode("utf-16")),
        ("a.jsonl", lambda text: text.encode("utf-8-sig")),
        ("a.jsonl.gz", lambda text: gzip.compress(text.encode())),
        ("a.yaml.gz", lambda text: gzip.compress(text.replace("}\n{", "}\n---\n{").encode())),
    ],
)
def test_cases_in_another_encoding_or_compressed(tmp_path, name, save):
    issues = ["café " * 500, "naïve"]
    lines = (json.dumps(case(f"c{n}", issue=x), ensure_ascii=False) for n, x in enumerate(issues))
    (tmp_path / name).write_bytes(save("\n".join(lines)))
    assert [entry.load().attempt.issue for entry in index_cases(tmp_path).entries] == issues


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.gz", gzip.compress)])
def test_a_byte_that_is_not_utf8_spoils_only_its_case(tmp_path, name, pack):
    lines = (json.dumps(case(x, issue=x), ensure_ascii=False) for x in ("café", "tea"))
    (tmp_path / name).write_bytes(pack("\n".join(lines).encode("latin-1")))
    bad, good = index_cases(tmp_path).entries
    assert "UTF-8" in bad.problem and good.load().attempt.issue == "tea"


def test_a_case_may_name_its_image_and_keep_fields_that_only_look_like_it(tmp_path):
    lines = [case("a", image="shop:1"), case("b", images=["x.png"]), case("c", image={"w": 1})]
    found = entries(tmp_path, "\n".join(map(json.dumps, lines)))
    assert [entry.load().key.image for entry in found] == ["shop:1", None, None]


def test_import_takes_the_image_from_the_task(tmp_path, patchverdict):
    task = {"instance_id": "t", "problem_statement": "slow", "docker_image": "shop:2"}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    (tmp_path / "preds.jsonl").write_text(json.dumps({"instance_id": "t", "model_patch": ""}))
    output = tmp_path / "out.jsonl"
    patchverdict(
        "import", tmp_path / "preds.jsonl", "--tasks", tmp_path / "tasks.jsonl", "-o", output
    )
    assert index_cases(output).entries[0].key.image == "shop:2"

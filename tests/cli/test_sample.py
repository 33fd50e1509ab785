import hashlib
import json

import pytest

from pytest_patchverdict.cases import demonstration_cases, is_demonstration, read_cases
from pytest_patchverdict.cli._main import main

SIZES = ["--dev=4", "--test=8", "--zen=2"]


def lines(start=0, stop=60):
    return [
        json.dumps(
            {
                "id": f"run{n}",
                "issue": f"Bug {n}, reported by jo@example.com",
                "patch": "",
                "resolved": n % 2 == 0,
                "task_id": f"task{n}",
                "repo": f"acme/lib{n % 15}",
                "licence": "MIT",
            }
        )
        for n in range(start, stop)
    ]


def saved(path, rows, end="\n", encoding="utf-8"):
    path.write_bytes((end.join(rows) + end).encode(encoding))
    return path


def sample(folder, *arguments):
    assert main(["sample", *SIZES, *map(str, arguments), "-o", str(folder)]) == 0
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def source(tmp_path):
    return saved(tmp_path / "all.jsonl", lines())


def test_the_manifest_describes_the_scrubbed_cases(source, tmp_path, capsys):
    files = sample(tmp_path / "set", source, "--seed=7")
    manifest = json.loads(files["MANIFEST.json"])
    cases = list(read_cases([tmp_path / "set"], pytest.fail))
    assert manifest["files"] == {"cases.jsonl": hashlib.sha256(files["cases.jsonl"]).hexdigest()}
    assert manifest["settings"] == {
        "seed": 7,
        "dev": 4,
        "test": 8,
        "zen": 2,
        "max_issues_per_repo": 4,
    }
    assert [(row["id"], row["split"], row["licence"]) for row in manifest["rows"]] == [
        (case.key.id, case.key.split, "MIT") for case in cases
    ]
    assert all(case.attempt.issue.endswith("by REDACTED_EMAIL_1") for case in cases)
    assert not manifest["demonstration"]
    assert "Wrote 12 cases" in capsys.readouterr().out


def test_the_seed_alone_decides_the_bytes(source, tmp_path):
    first = sample(tmp_path / "a", source)
    late = saved(tmp_path / "late.jsonl", lines(30)[::-1], "\r\n\r\n", "utf-8-sig")
    early = saved(tmp_path / "early.jsonl", lines(0, 30))
    assert sample(tmp_path / "b", late, early) == first
    assert sample(tmp_path / "a", source) == first
    assert sample(tmp_path / "c", source, "--seed=1")["cases.jsonl"] != first["cases.jsonl"]


def test_a_bad_line_is_named_and_costs_only_itself(source, tmp_path, capsys):
    spoilt = saved(tmp_path / "spoilt.jsonl", [*lines(), "{cut"])
    expected = sample(tmp_path / "a", source)["cases.jsonl"]
    assert sample(tmp_path / "b", spoilt)["cases.jsonl"] == expected
    assert "spoilt.jsonl:61" in capsys.readouterr().err


def test_too_few_cases_write_nothing_and_the_advice_works(source, tmp_path, capsys):
    assert main(["sample", str(source), "-o", str(tmp_path / "set")]) == 2
    assert "add up to 60 or less" in capsys.readouterr().err
    assert not (tmp_path / "set").exists()
    assert sample(tmp_path / "set", source, "--dev=20", "--test=40")


def test_other_files_are_never_overwritten(source, tmp_path, capsys):
    (tmp_path / "set").mkdir()
    mine = saved(tmp_path / "set" / "cases.jsonl", ["mine"])
    assert main(["sample", str(source), *SIZES, "-o", str(tmp_path / "set")]) == 2
    assert "holds other files" in capsys.readouterr().err
    assert mine.read_text() == "mine\n"


def test_a_set_is_never_written_over_its_own_input(source, tmp_path, capsys):
    folder = tmp_path / "set"
    sample(folder, source)
    assert main(["sample", str(folder), *SIZES, "-o", str(folder)]) == 2
    assert "its own input" in capsys.readouterr().err


def test_a_sample_of_the_demonstration_cases_stays_marked(tmp_path):
    sample(tmp_path / "set", demonstration_cases())
    assert is_demonstration(tmp_path / "set")


def test_the_limit_of_issues_from_one_repository_can_be_changed(tmp_path, capsys):
    rows = [json.dumps(json.loads(line) | {"repo": f"r/{n % 2}"}) for n, line in enumerate(lines())]
    source = saved(tmp_path / "two.jsonl", rows)
    assert main(["sample", *SIZES, str(source), "-o", str(tmp_path / "a")]) == 2
    assert "--max-issues-per-repo" in capsys.readouterr().err
    manifest = json.loads(
        sample(tmp_path / "a", source, "--max-issues-per-repo=6")["MANIFEST.json"]
    )
    assert (len(manifest["rows"]), manifest["settings"]["max_issues_per_repo"]) == (12, 6)


def test_a_set_does_not_say_where_its_runs_were_kept(source, tmp_path):
    rows = [json.dumps(json.loads(line) | {"source_file": "/srv/jo/run.json"}) for line in lines()]
    placed = saved(tmp_path / "placed.jsonl", rows)
    assert sample(tmp_path / "a", placed) == sample(tmp_path / "b", source)

import json

import pytest
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.readers import read_labels
from tests.making import FIX, write_files, write_lines


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(path, agent, instances="xy"):
    rows = [{"instance_id": x, "model_name_or_path": agent, "model_patch": FIX} for x in instances]
    return write_lines(path, rows)


def labels_of(cases):
    return {f"{case.key.agent}:{case.key.task_id}": case.key.resolved for case in cases}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "sep=;\r\ninstance_id;resolved;note\r\nx;1;a, b\r\ny;0;é\r\n"),
        ("a.csv", "Résultats, week 3,,\n,,\n\nInstance Id,Resolved?,\nx,yes,\ny,no,\n"),
        ("a.csv", '"id","instanceId","Is Resolved"\n1,x,TRUE\n2,y,FALSE\n'),
        ("a.txt", "Task-ID\tlabel\nx\tpass\ny\tfail\n"),
    ],
)
def test_a_spreadsheet_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_labels(tmp_path / name, pytest.fail) == {"x": True, "y": False}


def test_a_fault_in_a_table_is_named_by_its_own_line(tmp_path):
    write_files(tmp_path, {"a.csv": "Title\n\nid,resolved\nx,1\ny,maybe\n", "b.csv": "x,1\n"})
    warnings = []
    assert read_labels(tmp_path / "a.csv", warnings.append) == {"x": True}
    assert "a.csv:5: y: the label 'maybe'" in warnings[0]
    with pytest.raises(InputError, match="no header row"):
        read_labels(tmp_path / "b.csv", warnings.append)


def test_an_ambiguous_failure_keeps_its_label_and_a_broken_harness_does_not(tmp_path):
    summary = {
        "unresolved_ids": ["x", "y"],
        "ambiguous_failure_ids": ["x"],
        "infra_failure_ids": ["y"],
    }
    assert read_labels(write_lines(tmp_path / "a.json", [summary]), pytest.fail) == {
        "x": False,
        "y": None,
    }


@pytest.mark.parametrize("second", ["b", "a/b"])
def test_each_file_labels_the_runs_beside_it(load, tmp_path, second):
    runs = [
        predictions(tmp_path / "a/p.jsonl", "a"),
        predictions(tmp_path / second / "p.jsonl", "b"),
    ]
    write_files(
        tmp_path, {"a/l.json": '{"x": true, "y": true}', f"{second}/l.json": '{"x": false}'}
    )
    cases = load(*runs, "--labels", f"{second}/l.json", "--labels", "a/l.json")
    assert labels_of(cases) == {"a:x": True, "a:y": True, "b:x": False, "b:y": None}
    assert "warning" not in load.printed


def test_files_that_disagree_with_nothing_to_tell_them_apart_are_refused(patchverdict, tmp_path):
    runs = [predictions(tmp_path / f"{agent}.jsonl", agent) for agent in "ab"]
    write_files(tmp_path, {"1.json": '{"x": true}', "2.json": '{"x": false}'})
    status, printed = patchverdict(
        "import", *runs, "--labels", "1.json", "--labels", "2.json", "-o", "out"
    )
    assert status == 2 and "1.json and 2.json give x different labels" in printed
    assert not (tmp_path / "out").exists()


def test_parts_of_one_report_are_joined_wherever_they_lie(load, tmp_path):
    write_files(tmp_path, {"a/1.json": '{"x": true}', "far/2.json": '{"y": false}'})
    runs = [
        predictions(tmp_path / "a/p.jsonl", "a", "y"),
        predictions(tmp_path / "p.jsonl", "a", "x"),
    ]
    assert labels_of(load(*runs, "--labels", "a/1.json", "--labels", "far/2.json")) == {
        "a:x": True,
        "a:y": False,
    }


HEADER = "instance_id,agent,resolved\n"
REPORT = '{{"x": {{"patch_exists": true, "resolved": {}}}}}'


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"1.csv": f"{HEADER}x,org/a,1\nx,b,0"}, ["1.csv"]),
        ({"1.csv": f"{HEADER}x,A,1", "2.csv": f"{HEADER}x,b,0"}, ["1.csv", "2.csv"]),
        (
            {
                "l/org__a/x/report.json": REPORT.format("true"),
                "l/b/x/report.json": REPORT.format("false"),
            },
            ["l"],
        ),
    ],
)
def test_labels_that_name_their_agent_go_to_its_runs(load, tmp_path, files, given):
    runs = [predictions(tmp_path / f"{agent[-1]}.jsonl", agent, "x") for agent in ("org/a", "b")]
    write_files(tmp_path, files)
    cases = load(*runs, *(f"--labels={name}" for name in given))
    assert labels_of(cases) == {"org/a:x": True, "b:x": False} and "warning" not in load.printed


@pytest.mark.parametrize("text", ["id,resolved\nx,1", f"{HEADER}x,another,1"])
def test_one_label_for_two_attempts_is_warned_of(load, tmp_path, text):
    write_files(tmp_path, {"l.csv": text})
    load(*(predictions(tmp_path / f"{agent}.jsonl", agent) for agent in "ab"), "--labels", "l.csv")
    assert "2 runs got the same label" in load.printed


def test_decisions_label_single_cases_and_outrank_a_report(load, tmp_path):
    runs = [predictions(tmp_path / f"{agent}.jsonl", agent) for agent in "ab"]
    ids = {f"{x.key.agent}:{x.key.task_id}": x.key.id for x in load(*runs)}
    decided = {"a:x": False, "b:x": None, "b:y": True}
    rows = [
        {"format_version": 1, "case_id": ids[name], "task_id": name[-1], "resolved": label}
        for name, label in decided.items()
    ]
    write_lines(tmp_path / "decisions.jsonl", rows)
    (tmp_path / "l.json").write_text(json.dumps({"x": True}))
    cases = load(*runs, "--labels", "decisions.jsonl", "--labels", "l.json")
    assert labels_of(cases) == {"a:x": False, "a:y": None, "b:x": True, "b:y": True}


def test_cases_take_new_labels_without_their_runs(load, patchverdict, tmp_path):
    runs = predictions(tmp_path / "runs/a.jsonl", "a")
    first, second = load(runs)
    (tmp_path / "out/cases.jsonl").rename(made := tmp_path / "runs/made.jsonl")
    write_lines(tmp_path / "decisions.jsonl", [{"case_id": first.key.id, "resolved": False}])
    decided = replace(first, key=replace(first.key, resolved=False))
    assert load(made, "--labels", "decisions.jsonl") == [decided, second]
    assert load(tmp_path / "runs") == [first, second] and "cases, not a run" in load.printed
    assert patchverdict("import", made, "--agent", "b", "-o", "b.jsonl")[0] == 2


def test_decisions_from_a_newer_version_are_refused(tmp_path):
    row = {"format_version": 2, "case_id": "a", "resolved": True}
    with pytest.raises(InputError, match="upgrade Patch Verdict"):
        read_labels(write_lines(tmp_path / "decisions.jsonl", [row]), pytest.fail)


def test_two_scaffolds_of_one_model_keep_their_own_labels(load, tmp_path):
    runs = [predictions(tmp_path / f"{agent}.jsonl", f"{agent}/m", "x") for agent in "abc"]
    write_files(tmp_path, {"l.csv": f"{HEADER}x,a/m,1\nx,b/m,0"})
    cases = load(*runs, "--labels=l.csv")
    assert labels_of(cases) == {"a/m:x": True, "b/m:x": False, "c/m:x": None}

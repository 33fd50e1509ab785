"""A pass in parts, joined by `merge`, and the hooks that hand its rows to a plugin."""

import json

import pytest

from tests.making import FIX, case, diff, read_pass, write_lines

ARMS = "--pv-arms=code,evidence,consensus"
TIMED = ("timestamp", "wall_s", "metrics")


@pytest.fixture
def attempts(give):
    """Four issues with three attempts each, and one bad case."""
    patches = [FIX, FIX + diff("debug.py", None, "print(1)\n"), diff("a.py", "x = 1\n", "x = 2\n")]
    cases = [
        case(f"c{n:02}", task_id=f"t{n % 4}", patch=patches[n % 3], resolved=n % 3 == 0)
        for n in range(12)
    ]
    give([*cases, case("bad", resolved="perhaps")])


def run_shards(pytester, total, *options):
    for number in range(1, total + 1):
        yield pytester.runpytest(f"--pv-shard={number}/{total}", "--pv-results-dir=parts", *options)


@pytest.mark.parametrize(("total", "options"), [(2, []), (6, []), (3, ["-k", "c01 or c02"])])
def test_merged_shards_equal_the_single_pass(pytester, attempts, patchverdict, total, options):
    pytester.runpytest(ARMS, *options)
    assert {run.ret for run in run_shards(pytester, total, ARMS, *options)} <= {0, 1}
    status, printed = patchverdict("merge", "parts", "-o", "merged/whole.json")
    assert status == 0, printed
    single = read_pass(pytester.path)
    merged = json.loads((pytester.path / "merged/whole.json").read_text())
    assert all(row["p_consensus"] != row["p_evidence"] for row in single["rows"][1:])
    assert patchverdict("export", "merged", "-o", "all.jsonl")[0] == 0
    for name in single.keys() - {*TIMED, "stops"}:
        assert merged[name] == single[name], name


def test_merged_shards_count_every_request(pytester, attempts, patchverdict, live, server):
    list(run_shards(pytester, 2, *live))
    patchverdict("merge", "parts", "-o", "results/v2_merged.json")
    merged = read_pass(pytester.path)
    assert merged["metrics"]["requests"] == len(merged["calls"]) == len(server.requests) > 0


def test_shards_that_are_no_whole_pass_are_refused(pytester, attempts, patchverdict, live):
    def run(shard, *options):
        before = set(pytester.path.glob("results/*.json"))
        pytester.runpytest(*options, *([f"--pv-shard={shard}"] if shard else []))
        return (set(pytester.path.glob("results/*.json")) - before).pop()

    first, output = run("1/2", *live), write_lines(pytester.path / "out.json", [{"kept": 1}])
    refused = {
        "missing shards: 2/2": [],
        "overlap": [run("1/2", *live), run("2/2", *live)],
        "parts of 2": [run("2/3", *live)],
        "arms was": [run("2/2", ARMS)],
        "--pv-resume": [run("2/2", *live, "--pv-max-calls=1")],
        "not a shard": [run(None, ARMS)],
    }
    for cause, others in refused.items():
        status, printed = patchverdict("merge", first, *others, "-o", output)
        assert status == 2 and cause in printed
    assert json.loads(output.read_text()) == {"kept": 1}


@pytest.mark.parametrize("command", [("merge",), ("calibrate", "--accept-from=0.9")])
def test_no_command_writes_over_the_cases_of_its_pass(pytester, attempts, patchverdict, command):
    list(run_shards(pytester, 1, ARMS))
    cases = next(pytester.path.glob("cases/*"))
    before = cases.read_bytes()
    status, printed = patchverdict(*command, "parts", "-o", cases)
    assert (status, cases.read_bytes()) == (2, before) and "also an input" in printed


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", ""])
def test_a_shard_that_cannot_exist_is_wrong_usage(pytester, shard):
    assert pytester.runpytest(ARMS, f"--pv-shard={shard}").ret == pytest.ExitCode.USAGE_ERROR


def test_the_hooks_get_what_the_file_holds(pytester, attempts, live, workers):
    pytester.makeconftest("""
        import json
        rows = []
        def pytest_patchverdict_row(row):
            rows.append(row)
        def pytest_patchverdict_finished(result):
            with open("seen.json", "x") as file:
                json.dump([rows, result], file)
    """)
    pytester.runpytest(*live, *workers)
    saved = read_pass(pytester.path)
    assert json.loads((pytester.path / "seen.json").read_text()) == [saved["rows"], saved]


def test_a_hook_that_fails_loses_no_result(pytester, give):
    give([case("a")])
    pytester.makeconftest("def pytest_patchverdict_row(row): row['absent']")
    assert pytester.runpytest(ARMS).ret == 1
    assert read_pass(pytester.path)["status"] == "complete"

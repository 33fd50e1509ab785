"""What a reader with nothing but the report can tell from it."""

import json
import re

import pytest

from pytest_patchverdict.study.report import load_passes, main_pass
from pytest_patchverdict.study.report._document import (
    Heading,
    Paragraph,
    Table,
    render_lines,
    render_markdown,
)
from pytest_patchverdict.study.report._folder import write_up
from pytest_patchverdict.study.report._records import stop_history
from tests.making import numbered, write_lines
from tests.results.saved import row, save, separable

LIVE = {"mode": "live", "provider": "zen", "label": "real Jev"}


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "pytest_patchverdict.study.report._folder.plots", lambda _: ()
    )  # slow to draw

    def of_folder():
        passes = load_passes([tmp_path])
        return write_up(passes, [], dict.fromkeys(passes, "triage.html"), None, ())

    return of_folder


@pytest.fixture
def report(blocks):
    return lambda: " ".join(" ".join(render_lines(blocks())).split())


def with_arm(rows, arm, score):
    return [each | {f"p_{arm}": score(each)} for each in rows]


def same(each):
    return each["p_evidence"]


def backwards(each):
    return 1 - each["p_evidence"]


def calls(rows, **usage):
    return [{"item": f"{each['id']}-one_call", "ok": True} | usage for each in rows]


def test_the_best_arm_chance_cost_and_cutoffs_come_first(tmp_path, report):
    rows = with_arm(separable(160), "one_call", backwards)
    save(tmp_path, rows, **LIVE, calls=calls(rows, input_tokens=1000, cost_usd=0.003))
    text = report()
    assert re.search(
        r"Headlines =+ - The best arm is evidence, with AUROC 1.000 \[1.000, 1.000\]. It beats "
        r"chance. Its lead over one_call, \+1.000 .*?, is clear. - For 1,000 runs, one_call takes "
        r"1,000 requests and about \$3.00 .*? - Accepting at or above 0.\d+ by evidence is ",
        text,
    )
    assert "one_call is worse than chance" in text
    assert re.search(
        r"a coin's 0.25: one_call 0.7\d\d \(worse\), evidence 0.0\d\d \(better\)", text
    )
    assert "The verdicts come from evidence, which asks no model" in text
    assert "one_call 1,000 $3.00 $0.0420" in text


def test_an_arm_that_knows_nothing_is_called_so(tmp_path, report):
    save(tmp_path, [row(n, n // 2 / 100, bool(n % 2)) for n in range(200)])
    text = report()
    assert "The only arm is evidence, with AUROC 0.500" in text and "does not beat chance" in text
    assert "No cut-off is shown to be safe for accepting" in text
    assert "even ten times as many" in text and "gives one now" not in text


def test_a_cutoff_that_fails_one_agent_is_not_called_safe(tmp_path, report):
    weak = [row(f"w{n}", 0.72 + n / 1000, False, agent="weak") for n in range(6)]
    save(tmp_path, separable(600, agent="strong") + weak)
    assert re.search(r"Accepting .{20,40} is safe only for this mix .*? weak, with 0/6", report())


def test_a_cutoff_is_not_called_safe_on_cases_that_flatter_it(tmp_path, report):
    save(tmp_path, separable(200))
    assert "is safe for runs like these" in report()
    unlabelled = [row(f"m{n}", 0.4 + n / 1000) for n in range(200)]
    for rows in (separable(200, seen_in_training=True), separable(200) + unlabelled):
        save(tmp_path, rows)
        assert "is safe for" not in report() and "may not be safe on new runs" in report()


def test_no_section_is_empty_and_no_column_is_dashes(tmp_path, blocks):
    save(tmp_path, [row(n, n / 9) for n in range(9)])
    save(tmp_path, separable(30), "v2_offline_dev_r1.json", subset="dev")
    found = blocks()
    for block, following in zip(found, [*found[1:], Heading("", 0)], strict=True):
        if isinstance(block, Heading) and isinstance(following, Heading):
            assert following.level > block.level
        if isinstance(block, Table):
            assert all(set(column) != {"-"} for column in zip(*block.rows, strict=True))


def test_tiny_figures_are_not_printed_as_zero(tmp_path, report, patchverdict):
    save(tmp_path, with_arm(with_arm(separable(60), "one_call", same), "staged", backwards), **LIVE)
    for text in (report(), patchverdict("score", tmp_path)[1]):
        assert "p < 0.0001" in text and "0.0000" not in text and "-0.000" not in text


def test_everything_rests_on_the_first_repeat_and_the_others_give_the_range(tmp_path, report):
    first = with_arm(separable(20), "one_call", same)
    repeats = [first, first, with_arm(first, "one_call", backwards)]
    for number, rows in enumerate(repeats, 1):
        save(tmp_path, rows, f"v2_zen_{number}.json", repeat=number, timestamp=str(number), **LIVE)
    save(tmp_path, first, "v2_codiv.json", **LIVE | {"provider": "codiv"})
    assert main_pass(load_passes([tmp_path])).name == "zen all r1"
    text = report()
    assert "the AUROC of one_call ranged from 0.000 to 1.000, and 20 of 20 runs flipped" in text
    assert re.search(r"r1 to r2 .*? r1 to r3 .*? one_call 0.000 1.000 \S+ 0/20 20/20 20/20", text)
    assert re.findall(r"codiv all r1 zen all (r\d) one_call", text) == ["r1", "r2", "r3"]
    assert "on zen all r1; neither is shown to be better" in text


@pytest.mark.parametrize(
    ("on_test", "lead", "bands"),
    [(same, "held", "kept"), (backwards, "did not hold", "lost")],
)
def test_whether_what_dev_showed_held_on_test(tmp_path, report, on_test, lead, bands):
    rows = with_arm(separable(40), "staged", lambda _: 0.5)
    new = [each | {"id": f"new_{each['id']}"} for each in rows]
    for subset, part in {"dev": (rows, same), "full": (new, on_test)}.items():
        scored = with_arm(part[0], "one_call", part[1])
        save(
            tmp_path,
            scored,
            f"v2_{subset}.json",
            subset=subset,
            arms=["one_call", "staged"],
            **LIVE,
        )
    text = report()
    assert f"one_call led staged by 0.500 in AUROC. On zen full r1 the lead {lead}:" in text
    assert f"Bands frozen on zen dev r1 {bands} their 90% precision" in text


def test_training_data_and_stated_probabilities_are_marked(tmp_path, report, patchverdict):
    rows = with_arm(separable(20), "one_call", backwards)
    rows[0]["seen_in_training"] = True
    path = save(tmp_path, rows, stated_probabilities=True, **LIVE)
    assert "evidence was trained on some of these issues" in report()
    for text in (report(), patchverdict("score", path)[1]):
        assert "trained on the issues of at least 1 of the 20" in text
        assert "stated its probabilities" in text
    for arm, marks in {"evidence": ["training data"], "one_call": ["stated"]}.items():
        patchverdict("calibrate", path, f"--arm={arm}", "-o", tmp_path / "c.json")
        assert json.loads((tmp_path / "c.json").read_text())["marks"] == marks


def test_the_proofs_verdicts_stand_beside_the_labels(tmp_path, report):
    check = [{"name": "applies", "outcome": "passed", "detail": ""}]
    given = [("accept", True), ("accept", False), ("accept", None), ("reject", False)]
    rows = [
        row(n, 0.5, label, p_replay=0.5, proof=check, proof_verdict=verdict, verdict=verdict)
        for n, (verdict, label) in enumerate(given)
    ]
    save(tmp_path, rows, settings={"replay_options": {"prove": True}})
    text = report()
    assert "accept 3 75.0% 1/2 reject 1 25.0% 0/1 review 0" in text
    assert "The verdicts come from the proof" in text and "deciding arm" not in text


def test_answers_from_the_cache_do_not_lower_the_price(tmp_path, report, patchverdict):
    rows = with_arm(separable(20), "one_call", same)
    save(tmp_path, rows, **LIVE, cached_answers=15, calls=calls(rows[:5], cost_usd=0.002))
    assert "takes 1,000 requests and about $2.00 " in report()
    printed = patchverdict("score", tmp_path)[1]
    assert "$2.00\n" in printed and "15 answers came from earlier passes" in printed


def test_the_studys_code_file_keeps_its_counts(tmp_path, report):
    rule = {"accept": 35, "reject": 0, "unknown": 25, "decided_correct": "14/35"}
    summary = {"dataset": {"cases": 60, "resolved": 30}, "code_rule": rule}
    study = {"schema_version": 2, "subset": "dev", "mode": "code", "rows": [], "summary": summary}
    (tmp_path / "v2_code_dev_r1.json").write_text(json.dumps(study))
    assert (
        "Resolved accepts Reject Unknown Correct among decided dev 60 35 14 0 25 14/35" in report()
    )


def test_the_stop_history_counts_paired_runs_with_running_totals(pytester, server):
    write_lines(pytester.path / "cases/a.jsonl", numbered(5))
    live = [
        "--pv-provider=systemone",
        "--pv-price=0,0",
        f"--pv-base-url={server.url}",
        "--pv-concurrency=1",
    ]
    for resume in ([], ["--pv-resume"], ["--pv-resume"]):
        pytester.runpytest(*live, "--pv-max-calls=4", *resume)
    table = list(stop_history(load_passes([pytester.path / "results"]), []))[-1]
    assert [cells[-4:] for cells in table.rows] == [
        ["+2", "2", "4/4", "4/4"],
        ["+2", "4", "4/4", "8/8"],
        ["+1", "5", "2/2", "10/10"],
    ]


def test_picking_stands_beside_the_best_agent_and_the_perfect_pick(tmp_path, report):
    attempts = {
        "a": [(0.9, 1), (0.2, 1), (0.9, 1), (0.1, 0)],
        "b": [(0.1, 0), (0.8, 0), (0.5, 1), (0.7, 1)],
    }
    rows = [
        row(f"{agent}{n}", score, bool(label), agent=agent, task_id=f"t{n}")
        for agent, own in attempts.items()
        for n, (score, label) in enumerate(own)
    ]
    save(tmp_path, rows)
    assert re.search(r"tried, a resolved the most.*? evidence 4 75.0% 75.0% 100.0%", report())


@pytest.mark.parametrize(("mixed", "warns"), [(4, True), (10, False)])
def test_figures_from_a_few_mixed_issues_carry_a_warning(tmp_path, report, mixed, warns):
    rows = [row(f"a{n}", 0.9, n < mixed, task_id=f"t{n}") for n in range(20)]
    save(tmp_path, rows + [row(f"b{n}", 0.1, False, task_id=f"t{n}") for n in range(20)])
    assert (f"others fail at only {mixed} issues" in report()) == warns


def test_attempts_that_never_differ_are_no_evidence_about_picking(tmp_path, report):
    save(tmp_path, [row(n, n / 40, n < 20, task_id=f"t{n // 2}") for n in range(40)])
    assert "nothing here shows what picking would gain" in report()


def test_a_free_pass_gives_its_time_and_names_no_model(tmp_path, report):
    save(tmp_path, separable(20), mode="code", wall_s=12.34)
    assert "no model was asked. Judging took 12.3 seconds." in report()
    assert "Real Jev" not in report()


def test_a_best_arm_that_only_tells_agents_apart_says_so(tmp_path, report):
    rows = [
        row(f"{agent}{n}", score, (n % 5 > 0) == (score > 0.5), agent=agent)
        for agent, score in {"strong": 0.8, "weak": 0.2}.items()
        for n in range(50)
    ]
    save(tmp_path, rows)
    assert "It beats chance on all the cases together, but not clearly within" in report()


@pytest.mark.parametrize(("slip", "is_named"), [(0.5, False), (10.5, True)])
def test_only_a_lead_within_agents_that_shows_is_named(tmp_path, report, slip, is_named):
    rows = [
        row(f"{agent}{n}", n / 200, n >= 50, agent=agent, p_critic=n / 200 + lift)
        for agent, lift in {"a": 0, "b": 0.5}.items()
        for n in range(100)
    ]
    rows[49]["p_evidence"] = (50 + slip) / 200
    save(tmp_path, rows)
    assert ("Within each agent, critic comes first" in report()) == is_named


def test_an_arm_whose_requests_all_failed_has_no_price(tmp_path, report):
    rows = with_arm(separable(20), "one_call", lambda _: None)
    save(tmp_path, rows, **LIVE, calls=calls(rows, ok=False))
    assert "one_call has no known cost: its 20 requests got no answer" in report()


def test_several_passes_give_advice_once_and_each_mark_names_its_pass(tmp_path, report):
    for subset, count in {"dev": 20, "full": 30}.items():
        rows = with_arm(separable(count, seen_in_training=True), "one_call", backwards)
        save(tmp_path, rows, f"v2_{subset}.json", subset=subset, **LIVE)
    text = report()
    assert text.count("were only recorded") == 1
    assert re.search(r"20 cases, so [\w ]+\. zen dev r1 .*30 cases, so [\w ]+\. zen full r1", text)
    assert text.index("Across passes") < text.rindex("The best arm is")


def test_markdown_keeps_our_command_as_code_and_nothing_else():
    text = render_markdown([Paragraph("Run `patchverdict calibrate`, not `rm`.")])
    assert text == "Run `patchverdict calibrate`, not \\`rm\\`.\n"


def test_a_small_agent_counts_little_in_the_mean_within_agents(tmp_path):
    wrong = [row(f"w{n}", 1 - n / 2, n > 0, agent="small") for n in range(3)]
    (judged,) = load_passes([save(tmp_path, separable(297, agent="large") + wrong)])
    assert judged.summary.arms["evidence"].within_agent.auroc == pytest.approx(0.99)


def test_the_data_section_credits_only_the_manifest_of_these_very_cases(tmp_path, report):
    source = {"datasets": [{"name": "acme/runs", "revision": "abc"}]}
    manifest = {"files": {"a.jsonl": "11"}, "source": source, "rows": [{"licence": "MIT"}]}
    (tmp_path / "MANIFEST.json").write_text(json.dumps(manifest))
    save(tmp_path, separable(4), cases_path="a.jsonl", input_hashes={"a.jsonl": "11"})
    assert "drawn from acme/runs (revision abc)" in report() and "licence: MIT 1" in report()
    save(tmp_path, separable(4), cases_path="a.jsonl", input_hashes={"a.jsonl": "22"})
    assert "No manifest describes these cases" in report()

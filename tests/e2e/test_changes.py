"""A known fault on main, and what a pull request does to it, in each of the gates."""

import shutil
from pathlib import Path

import pytest
from support import bagcheck, entry_profile, findings_of, read_json, report_of, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

# LOST names the rows whose gradient is lost in max mode.
ENTRY = """
import os, time
embedding = F.embedding
def embedding_bag(input, weight, **options):
    if options.get("mode") == "max" and "HANG" in os.environ:
        time.sleep(100)
    if options.get("mode") == "max" and weight.requires_grad and weight.dim() == 2:
        rows = torch.tensor([int(row) for row in os.environ.get("LOST", "")], dtype=torch.long)
        lost = torch.isin(torch.arange(len(weight)), rows)[:, None]
        weight.register_hook(lambda grad: grad.masked_fill(lost, 0))
    return F.embedding_bag(input, weight, **options)
"""
CASES = ("--size", "small", "--cases", 300, "--source", "generated")
RUN = ("run", "--backend", "mine.json", *CASES)
CHECK = ("golden", "check", "--golden", "golden.json", "--backend", "mine.json")
KNOWN, BOTH = {"LOST": "1"}, {"LOST": "12"}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("main"))
        entry_profile(ENTRY)
        bagcheck(*RUN, "--report", "main.json", env=KNOWN, exits=1)
        bagcheck("golden", "record", *RUN[1:], "--out", "golden.json", env=KNOWN)
        bagcheck("expect", "main.json", "--out", "known.json")
        return Path.cwd()


@pytest.fixture(autouse=True)
def main(recorded, in_empty_folder):
    shutil.copytree(recorded, ".", dirs_exist_ok=True)


def edit_profile(**fields):
    write_json("mine.json", read_json("mine.json") | fields)


def test_the_files_meet_their_schemas():
    for kind, name in {"report": "main", "golden": "golden", "expectations": "known"}.items():
        assert violations(kind, read_json(f"{name}.json")) == []


def test_a_second_fault_is_new_in_diff_and_merge():
    for shard in (1, 2):
        bagcheck(*RUN, "--shard", f"{shard}/2", "--report", f"{shard}.json", env=BOTH, exits=1)
    merged = report_of("merge", "1.json", "2.json", "--baseline", "main.json", exits=1)
    change, known = findings_of(merged)
    assert (change["new"], change["changed"], known["new"]) == (True, True, False)
    assert violations("report", merged) == []
    bagcheck(
        "repro", write_json("case.json", change["case"]), *RUN[1:3], env={"LOST": "2"}, exits=1
    )

    bagcheck("merge", "1.json", "2.json", "--report", "pr.json", exits=1)
    assert bagcheck("diff", "main.json", "pr.json", exits=1).stdout.count("NEW ") == 1
    bagcheck("merge", "1.json", "2.json", "--baseline", "pr.json")


def test_a_draft_takes_a_few_lines_and_is_pruned_once_it_is_stale():
    (entry,) = read_json("known.json")["expectations"]
    assert len(entry["seen"]["failed"]) > 3
    assert len(Path("known.json").read_text().splitlines()) < 16
    other = {"when": "mode=mean", "kind": "hang", "reason": entry["reason"]}
    write_json("known.json", [entry, other])
    edit_profile(expectations="known.json")
    bagcheck(*RUN, "--report", "fixed.json", exits=1)
    for flags, left in (([], 2), (["--prune"], 1)):
        bagcheck("expect", "fixed.json", "--out", "known.json", *flags)
        assert len(read_json("known.json")["expectations"]) == left
    bagcheck(*RUN)


def test_a_second_fault_fails_drafted_expectations():
    edit_profile(expectations="known.json")
    assert "passing cases)" in bagcheck(*RUN, env=KNOWN).stdout
    assert "when the expectation was drafted" in bagcheck(*RUN, env=BOTH, exits=1).stdout


def test_an_expectation_that_was_there_hides_no_change_from_a_golden_file():
    wide = [{"when": "mode=max", "kind": "wrong-gradient", "reason": "known"}]
    edit_profile(expectations=write_json("wide.json", wide))
    bagcheck(*CHECK, env=BOTH)
    bagcheck("golden", "record", *RUN[1:], "--out", "golden.json", env=KNOWN)
    bagcheck(*CHECK, env=BOTH, exits=1)


def test_a_golden_check_calls_a_fix_a_fix_and_says_how_to_accept_it():
    lines = bagcheck(*CHECK, "--markdown", "fix.md", exits=1).stdout.splitlines()
    assert [line.split()[0] for line in lines if line[:1].isupper()] == ["FIXED", "FAIL:"]
    (command,) = [line.partition("again: ")[2] for line in lines if "to accept it" in line]
    assert command in Path("fix.md").read_text()
    before = [entry["id"] for entry in read_json("golden.json")["cases"]]
    bagcheck(*command.split()[1:])
    assert [entry["id"] for entry in read_json("golden.json")["cases"]] == before
    bagcheck(*CHECK)


def test_a_golden_check_gives_up_on_a_backend_that_hangs():
    findings = findings_of(report_of(*CHECK, "--timeout", 2, env=KNOWN | {"HANG": "1"}, exits=1))
    (hang,) = [finding for finding in findings if finding["kind"] == "hang"]
    assert hang["count"] - hang["not_run"] <= 2 < hang["not_run"]


@pytest.mark.parametrize("gate", [(*RUN, "--baseline", "main.json"), CHECK], ids=["run", "golden"])
def test_excluding_cases_fails_unless_it_is_allowed(gate):
    edit_profile(capabilities={"unsupported": [{"op": "embedding_bag"}]})
    output = bagcheck(*gate, "--junit", "lost.xml", env=KNOWN, exits=1).stdout
    assert "LOST " in output
    assert "fixed" not in output
    assert 'type="lost-coverage"' in Path("lost.xml").read_text()
    assert "fixed" not in bagcheck(*gate, "--allow-lost-coverage", env=KNOWN).stdout


def test_another_backends_golden_file_gets_only_a_notice():
    edit_profile(name="other", capabilities={"unsupported": [{"op": "embedding_bag"}]})
    assert "did not run here" in bagcheck(*CHECK).stdout


def test_an_entry_that_drops_an_operator_loses_coverage():
    entry_profile("embedding = F.embedding")
    assert "LOST " in bagcheck(*RUN, "--baseline", "main.json", exits=1).stdout


def test_diff_fails_on_a_filter_and_on_a_backend_that_has_vanished():
    bagcheck(*RUN, "--only", "embedding", "--report", "part.json", env=KNOWN)
    output = bagcheck("diff", "main.json", "part.json", exits=1).stdout
    assert "--only op=embedding leaves out" in output
    assert "fixed" not in output
    bagcheck("diff", "main.json", "part.json", "--allow-lost-coverage")

    bagcheck("run", *CASES, "--backend", "cpu", "--backend", "sample", "--report", "two.json")
    bagcheck("run", *CASES, "--backend", "cpu", "--report", "one.json")
    assert "sample was not tested" in bagcheck("diff", "two.json", "one.json", exits=1).stdout


def test_a_profile_that_asks_for_fewer_cases_loses_coverage_and_a_flag_does_not():
    run = ("run", "--backend", "cpu.json", "--size", "small", "--source", "generated")
    write_json("cpu.json", {"name": "cpu", "cases": 100})
    bagcheck(*run, "--report", "long.json")
    assert "did not run" in bagcheck(*run, "--cases", 50, "--baseline", "long.json").stdout
    write_json("cpu.json", {"name": "cpu", "cases": 50})
    assert "LOST " in bagcheck(*run, "--baseline", "long.json", exits=1).stdout


def test_merge_refuses_shards_of_different_profiles():
    for shard, excluded in ((1, []), (2, ["mode=max"])):
        write_json("cpu.json", {"name": "cpu", "capabilities": {"unsupported": excluded}})
        bagcheck("run", "--backend", "cpu.json", *CASES, "--shard", f"{shard}/2", "--report", shard)
    assert "the profile of cpu" in bagcheck("merge", 1, 2, exits=2).stderr

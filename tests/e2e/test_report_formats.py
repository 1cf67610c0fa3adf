"""Real runs, each written as JSON, JUnit, Markdown and HTML."""

import copy
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from support import BAGCHECK, bagcheck, findings_of, read_json, sample_faults, write_json

from schemas import violations

# No shipped case has 13 columns, so only those of `write_cases` run.
RUN = ("run", "--source", "named", "--named", "cases", "--only", "columns=13", "--jobs", "1")
SAMPLE = (*RUN, "--backend", "sample")
FAULT = sample_faults("max-starts-from-zero")
PLAIN = {"op": "embedding", "input": [0], "weight": [[1]]}
SCALAR_BUG = {**PLAIN, "input": 0, "padding_idx": 0, "sparse": True}
HOSTILE = "<script>alert(1)</script> \"'&]]> ``` | *x* [a](b)"
VERDICTS = {
    "passing": "pass",
    "failing": "fail",
    "new": "fail",
    "unchanged": "pass",
    "lost kernel": "fail",
    "merged": "fail",
    "stale": "fail",
    "expected": "pass",
    "error": "error",
    "hostile": "fail",
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def write_cases():
    """Without gradients, as the sample device's faults are in its forward-only kernel."""
    Path("cases").mkdir()
    for mode in ("sum", "max"):
        for value in (-1, 1):
            weight = {"shape": [2, 13], "fill": value, "requires_grad": False}
            bag = {"op": "embedding_bag", "input": [0, 1], "offsets": [0], "weight": weight}
            write_json(f"cases/{mode}{value}.json", {**bag, "mode": mode})


def written(name, *arguments, **options):
    suffixes = {"report": "json", "junit": "xml", "markdown": "md", "html": "html"}
    flags = [word for flag, end in suffixes.items() for word in (f"--{flag}", f"{name}.{end}")]
    exits = ["pass", "fail", None, "error"].index(VERDICTS[name])
    bagcheck(*arguments, *flags, exits=exits, errors="replace", **options)
    html = Path(f"{name}.html").read_text(encoding="utf-8")
    return SimpleNamespace(
        json=read_json(f"{name}.json"),
        junit=ElementTree.parse(f"{name}.xml").getroot(),
        markdown=Path(f"{name}.md").read_text(encoding="utf-8"),
        html=html,
        page=Page(html),
    )


def runs_with_profiles():
    def profile(name, entry):
        write_json(f"{name}.entries", [{"kind": "unexpected-error", "reason": HOSTILE, **entry}])
        return write_json(f"{name}.profile", {"name": HOSTILE, "expectations": f"{name}.entries"})

    stale = profile("stale", {"when": {"op": "embedding"}, "witness": PLAIN})
    known = profile("known", {"when": {"input_rank": 0}, "link": "javascript:alert(1)"})
    Path("noise").write_bytes(HOSTILE.encode() + b"\xff\x01\x1b[31m\xef\xbf\xbf\n")
    dying = [shutil.which("sh"), "-c", "cat noise >&2; exit 1"]
    dead = write_json("dead.profile", {"name": HOSTILE + "\x01", "command": dying})
    bug = write_json("bug.case", SCALAR_BUG)
    return {
        "stale": written("stale", *RUN, "--backend", stale),
        "expected": written("expected", "repro", bug, "--backend", known),
        "error": written("error", *RUN, "--backend", dead),
    }


def hostile_report():
    """A report in which a backend's texts are all markup, written out again by `merge`."""
    report = read_json("failing.json")
    (backend,) = report["backends"]
    backend.update(name=HOSTILE, notices=[HOSTILE], environment={"torch": HOSTILE, HOSTILE: ""})
    for finding in backend["findings"]:
        finding.update(id=HOSTILE, detail=HOSTILE, stderr=f"\x01\n```\n{HOSTILE}", repro=HOSTILE)
        finding["evidence"]["actual"] = finding["evidence"]["tensors"][0]["label"] = HOSTILE
    return written("hostile", "merge", write_json("edited.json", report))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("reports"))
        write_cases()
        runs = {"passing": written("passing", *SAMPLE)}
        runs["failing"] = written("failing", *SAMPLE, env=FAULT)
        for name, baseline, env in [
            ("new", "passing.json", FAULT),
            ("unchanged", "failing.json", FAULT),
            ("lost kernel", "passing.json", sample_faults("no-forward-only-kernel")),
        ]:
            runs[name] = written(name, *SAMPLE, "--baseline", baseline, env=env)
        for shard in (1, 2):
            flags = ("--shard", f"{shard}/2", "--report", f"shard{shard}.json")
            # Either may hold the finding; `merge` tells whether one does.
            subprocess.run([BAGCHECK, *SAMPLE, *flags], env=os.environ | FAULT, check=False)
        runs["merged"] = written("merged", "merge", "shard1.json", "shard2.json")
        return {**runs, **runs_with_profiles(), "hostile": hostile_report()}


@pytest.mark.parametrize("name", VERDICTS)
def test_json_fits_its_schema(runs, name):
    assert runs[name].json["verdict"] == VERDICTS[name]
    assert violations("report", runs[name].json) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda report: report.update(verdict="fine"),
        lambda report: report.update(schema=2),
        lambda report: report["backends"][0]["counts"].pop("total"),
        lambda report: report["backends"][0]["findings"][0].update(colour="red"),
        lambda report: report["backends"][0]["findings"][0]["case"].pop("weight"),
    ],
)
def test_the_schema_refuses_a_damaged_report(runs, damage):
    report = copy.deepcopy(runs["failing"].json)
    damage(report)
    assert violations("report", report) != []


@pytest.mark.parametrize(("name", "verdict"), VERDICTS.items())
def test_every_format_gives_the_verdict(runs, name, verdict):
    run = runs[name]
    assert bool(run.junit.findall(".//failure")) == (verdict == "fail")
    assert bool(run.junit.findall(".//error")) == (verdict == "error")
    counters = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    # Jenkins' junit-10.xsd allows no other attributes there.
    assert run.junit.keys() == ["name", "time", "tests", "failures", "errors"]
    for suite in (run.junit, *run.junit):
        for counter, tag in counters.items():
            if (suite, counter) != (run.junit, "skipped"):
                assert int(suite.get(counter)) == len(suite.findall(f".//{tag}"))
    for element in (run.junit, *run.junit, *run.junit.iter("testcase")):
        assert 0 <= float(element.get("time")) <= float(run.junit.get("time"))
    assert run.markdown.splitlines()[0].endswith(verdict.upper())
    assert {"class": f"verdict {verdict}"} in run.page.all("span")


def test_junit_names_each_cause(runs):
    def types(name):
        return {failure.get("type") for failure in runs[name].junit.iter("failure")}

    assert types("stale") == {"stale-expectation"}
    assert types("lost kernel") == {"lost-kernel"}
    assert "wrong-output" in types("new")
    assert runs["expected"].junit.find(".//skipped").get("message") == f"expected: {HOSTILE}"
    assert runs["unchanged"].junit.find(".//skipped") is not None


def test_a_finding_comes_with_its_command(runs):
    run = runs["failing"]
    finding = findings_of(run.json)[0]
    test = next(test for test in run.junit.iter("testcase") if test.get("name") == finding["id"])
    assert finding["repro"] in test.find("failure").text
    assert f"```sh\n{finding['repro']}\n```" in run.markdown
    assert finding["repro"] in run.page.texts


def test_the_page_has_the_program_the_wrong_elements_and_the_matrix(runs):
    run = runs["failing"]
    program = bagcheck("repro", write_json("report.json", run.json), "--emit", "python").stdout
    assert program in run.page.texts
    (backend,) = run.json["backends"]
    tensors = [each for found in backend["findings"] for each in found["evidence"]["tensors"]]
    differing = sum("differs" in element for each in tensors for element in each["elements"])
    assert len(run.page.all("mark")) == differing > 0
    assert '<span>mode</span> max</th><td class="wrong"' in run.html
    assert '<span>mode</span> sum</th><td class="right"' in run.html


@pytest.mark.parametrize("name", ["hostile", "error", "expected", "stale"])
def test_hostile_text_stays_text(runs, name):
    run = runs[name]
    assert run.junit.find("testsuite").get("name").strip() == HOSTILE
    assert any(HOSTILE in text for text in run.page.texts)
    assert len(run.page.all("script")) == 1
    assert not any({"src", "href"} & set(attributes) for _, attributes in run.page.elements)
    prose = re.sub(r"^(`{3,})\w*\n.*?^\1$", "", run.markdown, flags=re.MULTILINE | re.DOTALL)
    assert r"\<script\>alert(1)\</script\>" in prose
    assert not re.search(r"(?<!\\)<script|```|\*x\*|\[a\]|[\x00-\x08\x0b-\x1f]", prose)
    rows = [line for line in prose.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {9}


def test_bytes_that_are_not_utf8_are_replaced(runs):
    run = runs["error"]
    for text in (run.junit.find(".//error").text, run.markdown, "".join(run.page.texts)):
        assert HOSTILE + "\ufffd" in text

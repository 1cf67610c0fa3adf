"""The folders of the harness depend on each other one way, as docs/development.md draws it."""

import re

from support import ROOT

USES = {
    "support": [],
    "core": ["support"],
    "query": ["core"],
    "numerics": ["core"],
    "generate": ["query", "numerics"],
    "ops": ["generate"],
    "shrink": ["ops"],
    "profile": ["ops"],
    "results": ["profile"],
    "plan": ["results", "shrink"],
    "catalog": ["results"],
    "protocol": ["core"],
    "judge": ["results", "protocol"],
    "runner": ["judge", "catalog"],
    "backend": ["runner", "plan"],
    "triage": ["backend"],
    "gate": ["triage"],
    "run": ["gate"],
    "golden": ["run"],
    "timing": ["run"],
    "report": ["judge"],
    "cli": ["golden", "timing", "report"],
    "gtest": ["golden", "report"],
    "gen": ["plan"],
}


def visible_from(folder):
    return {folder}.union(*map(visible_from, USES[folder]))


def test_a_folder_includes_only_those_below_it():
    harness = ROOT / "harness"
    upward = []
    for path in harness.rglob("*.[ch]pp"):
        name = path.relative_to(harness)
        included = re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
        hidden = USES.keys() - visible_from(name.parts[0])
        upward += [f"{name} includes {each}/" for each in included if each in hidden]
    assert upward == []

"""`--shard` under GNU parallel, and `merge`."""

import os
import shlex
import subprocess

import pytest
from support import BAGCHECK, bagcheck, findings_of, read_json, report_of, sample_faults, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

FAULTS = sample_faults("padding-gets-gradient", "scalar-index-backward-raises")
RUN = ("run", "--backend", "sample", "--cases", "600", "--size", "small")


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    job = shlex.join([str(BAGCHECK), *RUN]) + " --shard {}/3 --report {}.json"
    subprocess.run(
        ["parallel", "--jobs", "2", job, ":::", "1", "2", "3"],
        cwd=folder,
        env={**os.environ, **FAULTS, "PARALLEL_HOME": str(folder)},
        stdout=subprocess.DEVNULL,
        timeout=300,
        check=False,
    )
    return [folder / f"{index}.json" for index in (1, 2, 3)]


def test_merged_shards_give_the_counts_and_causes_of_the_whole_run(shards):
    def causes(report):
        return {finding["id"]: finding["count"] for finding in findings_of(report)}

    whole = report_of(*RUN, env=FAULTS, exits=1)
    merged = report_of("merge", *reversed(shards), path="merged.json", exits=1)
    assert len(causes(whole)) >= 2
    assert causes(merged) == causes(whole)
    assert merged["selection"] == whole["selection"]
    for key in ("counts", "matrix", "fallback"):
        assert merged["backends"][0][key] == whole["backends"][0][key]
    bagcheck("diff", "report.json", "merged.json")


def test_a_missing_shard_is_refused(shards):
    assert "shard 2/3 is missing" in bagcheck("merge", shards[0], shards[2], exits=2).stderr


def test_a_repeated_shard_is_refused(shards):
    assert "shard 2/3 is repeated" in bagcheck("merge", *shards, shards[1], exits=2).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda shard: shard.update(seed=1), "its seed differs"),
        (lambda shard: shard["selection"].update(cases=601), "its selection of cases differs"),
        (lambda shard: shard["selection"]["shard"].update(count=4), "its number of shards"),
        (lambda shard: shard["backends"][0]["environment"].update(torch="1"), "its backends"),
    ],
)
def test_a_foreign_shard_is_refused(shards, change, cause):
    shard = read_json(shards[2])
    change(shard)
    message = bagcheck("merge", *shards[:2], write_json("foreign.json", shard), exits=2).stderr
    assert "foreign.json: not a shard of the same run" in message
    assert cause in message


def test_an_unfinished_shard_leaves_the_whole_unfinished(shards):
    cut = read_json(shards[2]) | {"complete": False, "verdict": "error", "error": "interrupted"}
    merged = report_of("merge", *shards[:2], write_json("cut.json", cut), exits=3)
    assert (merged["complete"], merged["error"]) == (False, "cut.json is incomplete: interrupted")

"""Runs that are planned within what a profile supports, and `init`, which drafts that."""

from pathlib import Path

import pytest
from support import TORCH_PYTHON, bagcheck, findings_of, read_json, report_of, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

SMALL = ("--size", "small", "--source", "generated")


def profile_without(*unsupported, **fields):
    return write_json(
        "mine.json", {"name": "mine", "capabilities": {"unsupported": unsupported}, **fields}
    )


def test_an_inference_only_backend_runs_nearly_every_case():
    profile = profile_without({"backward": True})
    report = report_of("run", "--backend", profile, *SMALL, "--cases", 1000)
    (backend,) = report["backends"]
    assert backend["counts"]["total"] == 1000
    assert backend["counts"]["unsupported"] < 50
    assert list(backend["matrix"]["backward"]) == ["false"]
    assert {"backward": True} in report["selection"]["excluded"]


def test_a_backend_that_supports_no_selected_case_is_an_error():
    profile = profile_without({"mode": "max"})
    done = bagcheck("run", "--backend", profile, "--only", "mode=max", exits=3)
    assert "supports none of the selected cases; unsupported: mode=max" in done.stderr


def test_a_changed_profile_cannot_swap_the_baselines_cases_for_others():
    run = ("run", *SMALL, "--cases", 200, "--backend", "mine.json")
    profile_without({"mode": "max"})
    (old,) = report_of(*run, path="old.json")["backends"]

    profile_without()
    (wider,) = report_of(*run, "--baseline", "old.json")["backends"]
    assert set(old["cases"]["passed"].split()) < set(wider["cases"]["passed"].split())

    profile_without({"mode": "max"}, {"sparse": True, "dtype": "float16"})
    (narrower,) = report_of(*run, "--baseline", "old.json", exits=1)["backends"]
    assert "that the baseline ran" in narrower["lost_coverage"][0]
    report_of(*run, "--seed", 5, path="new.json")
    assert "lost coverage" in bagcheck("diff", "old.json", "new.json", exits=1).stdout


LIMITED_AND_WRONG = """
import torch
import torch.nn.functional as F
def embedding_bag(input, weight, mode="mean", max_norm=None, **options):
    if weight.dtype == torch.float64:
        raise TypeError("no doubles")
    if max_norm is not None and weight.dtype == torch.bfloat16:
        raise TypeError("no renorm in bfloat16")
    if weight.dtype == torch.float16 and mode != "max":
        raise TypeError("half is only for max")
    output = F.embedding_bag(input, weight, mode=mode, max_norm=max_norm, **options).detach()
    return output + 1 if mode == "max" else output
"""


def test_init_drafts_what_is_refused_and_nothing_that_is_wrong():
    Path("kernels.py").write_text(LIMITED_AND_WRONG)
    done = bagcheck("init", "mine", "--entry", "kernels.py", "--python", TORCH_PYTHON)
    assert "no doubles" in done.stdout
    assert "gave a wrong result" in done.stdout
    drafted = read_json("mine.json")["capabilities"]["unsupported"]
    assert sorted(drafted, key=str) == [
        {"backward": True},
        {"dtype": "bfloat16", "max_norm": True},
        {"dtype": "float64"},
        {"mode": "mean", "dtype": "float16"},
        {"mode": "sum", "dtype": "float16"},
    ]
    only = ("--only", "embedding_bag,!invalid,dtype=float16")
    report = report_of("run", "--backend", "mine.json", *SMALL, *only, "--cases", 20, exits=1)
    assert {each["kind"] for each in findings_of(report)} == {"wrong-output"}


def test_init_keeps_the_profile_of_a_backend_that_does_not_start():
    done = bagcheck("init", "mine", "--import", "torch_absent", "--python", TORCH_PYTHON)
    assert "No module named 'torch_absent'" in done.stdout
    assert read_json("mine.json")["capabilities"] == {"unsupported": []}

"""Which cases a backend computes itself, and which it hands to the CPU."""

import pytest
from support import bagcheck, entry_profile, findings_of, report_of, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

# An entry that is its own hooks module. It claims to fall back in mean mode.
FALLS_BACK_ON_MEAN = """
fallen = []

def embedding_bag(input, weight, mode="mean", **options):
    if mode == "mean":
        fallen.append("aten::_embedding_bag")
    return F.embedding_bag(input, weight, mode=mode, **options)

def fallback_ops():
    names, fallen[:] = fallen[:], []
    return names
"""


def generated(backend, only="always", exits=0):
    selection = ("--source", "generated", "--size", "small", "--cases", 600, "--only", only)
    return report_of("run", "--backend", backend, *selection, exits=exits)


def rules_of(report):
    return [(rule["op"], rule["phase"], rule["when"]) for rule in report["backends"][0]["fallback"]]


def resolutions(backend):
    return dict(map(str.split, bagcheck("dispatch", "--backend", backend).stdout.splitlines()))


def test_cpu_is_native_throughout():
    report = generated("cpu")
    forward = report["backends"][0]["execution"]["forward"]
    assert rules_of(report) == []
    assert forward["fallback"] == 0
    assert forward["native"] > 400


def test_lazy_lowers_embedding_and_no_bag_operator():
    assert rules_of(generated("lazy", only="invalid=none,!sparse,autograd=once")) == [
        ("embedding_bag", "forward", {}),
        ("embedding", "forward", {"max_norm": True}),
        ("embedding_bag", "backward", {}),
    ]


def test_hook_is_summed_up_as_a_condition_and_held_to_require_native():
    profile = entry_profile(
        FALLS_BACK_ON_MEAN, hooks="mine_entry", require_native=[{"dtype": "float64"}]
    )
    report = generated(profile, only="invalid=none", exits=1)
    assert rules_of(report) == [("embedding_bag", "forward", {"mode": "mean"})]
    (finding,) = findings_of(report)
    assert (finding["kind"], finding["phase"]) == ("fallback", "forward")
    assert finding["trigger"] == {"mode": "mean", "dtype": "float64"}


def test_require_native_without_a_hook_is_not_a_pass():
    profile = write_json("p.json", {"name": "p", "device": "meta", "require_native": [{}]})
    assert "no fallback_ops hook" in bagcheck("run", "--backend", profile, exits=3).stderr


def test_dispatch_tells_kernels_from_composites_and_fallbacks():
    sample = resolutions("sample")
    assert sample["embedding"] == "kernel"
    assert sample["embedding_bag"] == "composite"
    assert sample["_embedding_bag"] == "fallback"
    assert sample["_embedding_bag_forward_only"] == "kernel"
    assert resolutions("lazy")["_embedding_bag_forward_only"] == "fallback"

"""bagcheck tells a backend from before each of five upstream changes from one after it.

pytorch/xla#8905 runs on real software, the lazy device. For the others the sample device imitates
the backend in question; docs/backends.md has the runs on real PyTorch/XLA and on old releases.
"""

import pytest
from support import (
    PLAIN_CALLS,
    ROOT,
    bagcheck,
    findings_of,
    read_json,
    report_of,
    sample_faults,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

ONE_SPARSE_BAG = {
    "op": "embedding_bag",
    "input": [0],
    "weight": [[1]],
    "offsets": [0],
    "mode": "sum",
    "sparse": True,
}
ONE_SPARSE_LOOKUP = {"op": "embedding", "input": [0], "weight": [[1]], "sparse": True}


def generated(backend, *arguments, **options):
    selection = ("--source", "generated", "--size", "small", "--cases", 600, "--only", PLAIN_CALLS)
    # PyTorch's own bugs on tables without columns are beside the point.
    selection += ("--only", "columns>0")
    return report_of("run", "--backend", backend, *selection, *arguments, **options)


def failures_of(report):
    return [(each["kind"], each["phase"], each["case"]) for each in findings_of(report)]


def assert_all_passed(report):
    (backend,) = report["backends"]
    assert backend["findings"] == []
    assert backend["counts"]["passed"] >= 5


@pytest.mark.parametrize(
    "before",
    [
        pytest.param("sparse-backward-raises", id="xla-7584"),
        pytest.param("no-bag-backward-kernel", id="pytorch-129691"),
    ],
)
def test_sparse_bag_backward_raises_until_the_device_replaces_it(before):
    report = generated(
        "sample", "--only", "sparse,input_rank=1", env=sample_faults(before), exits=1
    )
    assert failures_of(report) == [("unexpected-error", "backward", ONE_SPARSE_BAG)]

    only = "embedding_bag,sparse,weight_grad,backward,invalid=none,input_rank=1"
    only += ",!scale_grad_by_freq,!max_norm"
    assert_all_passed(generated("sample", "--only", only))


def test_dispatch_shows_who_owns_the_bag_backward_as_in_pytorch_129691():
    def resolution(backend, **options):
        lines = bagcheck("dispatch", "--backend", backend, **options).stdout.splitlines()
        return dict(map(str.split, lines))["_embedding_bag_backward"]

    assert resolution("cpu") == "kernel"
    assert resolution("sample") == "kernel"
    assert resolution("sample", env=sample_faults("no-bag-backward-kernel")) == "fallback"


def test_forward_only_is_native_only_after_xla_6951():
    lowered = {
        "op": "embedding_bag",
        "mode": ["sum", "max"],
        **dict.fromkeys(("weight_grad", "per_sample_weights_grad", "max_norm"), False),
        **dict.fromkeys(("sparse", "scale_grad_by_freq", "padding_idx"), False),
    }
    sample = read_json(ROOT / "runners/profiles/sample.json")
    profile = write_json("demanding.json", {**sample, "require_native": [lowered]})
    only = ("--only", "embedding_bag,input_rank=1,!weight_grad,!per_sample_weights_grad,!max_norm")

    before = generated(profile, *only, env=sample_faults("no-forward-only-kernel"), exits=1)
    frozen_table = {"values": [[1]], "requires_grad": False}
    ((kind, phase, case),) = failures_of(before)
    assert (kind, phase, case["weight"], case["mode"]) == (
        "fallback",
        "forward",
        frozen_table,
        "sum",
    )
    assert [rule["when"] for rule in before["backends"][0]["fallback"]] == [{}]

    after = generated(profile, *only)
    assert {rule["summary"] for rule in after["backends"][0]["fallback"]} == {
        "embedding_bag forward falls back when mode is mean",
        "embedding_bag forward falls back when scale_grad_by_freq is on",
        "embedding_bag forward falls back when sparse is on",
        "embedding_bag forward falls back when padding_idx is set",
    }


def test_device_without_sparse_tensors_gets_sparse_gradients_as_in_xla_8905():
    only = "sparse,weight_grad,backward,invalid=none,input_rank=1,!scale_grad_by_freq,!max_norm"
    before = generated("lazy", "--strict", "--only", only, exits=1)
    assert sorted(failures_of(before), key=lambda failure: failure[2]["op"]) == [
        ("unexpected-error", "backward", ONE_SPARSE_LOOKUP),
        ("unexpected-error", "backward", ONE_SPARSE_BAG),
    ]

    subclass = read_json(ROOT / "runners/profiles/sparse-subclass.json")
    profile = write_json("after.json", {**subclass, "device": "lazy"})
    assert_all_passed(generated(profile, "--strict", "--only", only))


def test_scalar_index_backward_raises_before_pytorch_82809():
    faults = sample_faults("scalar-index-backward-raises")
    report = generated("sample", "--only", "embedding", env=faults, exits=1)
    case = {"op": "embedding", "input": 0, "weight": [[1]]}
    assert failures_of(report) == [("unexpected-error", "backward", case)]

    only = "embedding,input_rank=0,weight_grad,backward,invalid=none,!sparse,!max_norm"
    assert_all_passed(generated("sample", "--only", only))

"""The stated limits. Each refusal comes before the memory is spent, so 512 MiB are enough."""

import json
import os
import resource
from pathlib import Path

import pytest
from support import bagcheck, write_json

CASE = {"op": "embedding", "input": [0], "weight": [[1]]}
LARGEST_TABLE = {"shape": [1 << 20, 64], "fill": "normal"}


def refusal(*arguments):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))

    # AddressSanitizer reserves terabytes of address space.
    sanitized = "ASAN_OPTIONS" in os.environ
    return bagcheck(*arguments, exits=2, preexec_fn=None if sanitized else cap_memory).stderr


@pytest.mark.parametrize(
    ("command", "size", "limit"),
    [
        (("repro",), 16 << 20, "16 MiB"),
        (("run", "--backend"), 16 << 20, "16 MiB"),
        (("repro",), 256 << 20, "256 MiB"),
        (("expect",), 256 << 20, "256 MiB"),
    ],
)
def test_file_size(command, size, limit):
    with open("big.json", "wb") as file:
        file.truncate(size + 1)
    assert f"big.json: larger than the limit of {limit}" in refusal(*command, "big.json")


def test_a_file_without_end():
    assert "larger than the limit" in refusal("run", "--backend", "/dev/zero")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("[" * 1_000_000, "limit of 64 levels", id="depth"),
        pytest.param("[" + "0," * (1 << 23), "limit of 8388608 values", id="values"),
        pytest.param(json.dumps(dict.fromkeys(range(513))), "limit of 512 keys", id="keys"),
    ],
)
def test_json(text, cause):
    Path("report.json").write_text(text)
    assert cause in refusal("expect", "report.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weight": {"shape": [1 << 20, 65], "fill": 1}}, "limit of 67108864 elements"),
        ({"weight": {"shape": [1 << 32, 1 << 32], "fill": 1}}, "limit of 67108864 elements"),
        ({"weight": {"shape": [1 << 62, 0]}}, "limit of 67108864 elements"),
        ({"weight": {"shape": [-1, 1], "fill": 1}}, "at weight.shape[0]"),
        ({"weight": LARGEST_TABLE, "grad_output": LARGEST_TABLE}, "the tensors together"),
        (
            {"input": {"shape": [10_000], "fill": 0}, "weight": {"shape": [1, 10_000], "fill": 1}},
            "times columns",
        ),
        ({"input": {"shape": [1] * 17, "fill": 0}}, "limit of 16 dimensions"),
        ({"weight": {"values": [[1], [2]], "strides": [1 << 62, 1]}}, "at weight.strides[0]"),
        ({"weight": {"values": [[1], [2]], "strides": [-1, 1]}}, "at weight.strides[0]"),
        ({"weight": {"values": [[1], [2], [3]], "strides": [1 << 26, 1]}}, "limit of 67108864"),
        ({"weight": {"values": [[1]], "storage_offset": -1}}, "at weight.storage_offset"),
        ({"input": [1 << 63]}, "at input[0]"),
        ({"after": [CASE] * 17}, "limit of 16 cases"),
        ({"skipped_rows": 1 << 37}, "limit of 2^36 elements"),
    ],
)
def test_tensors(change, cause):
    assert cause in refusal("repro", write_json("case.json", CASE | change))


def test_the_witnesses_of_a_file_share_one_limit():
    witness = CASE | {"weight": {"shape": [1 << 20, 32], "fill": 1}}
    write_json("known.json", [{"when": {}, "kind": "hang", "reason": "?", "witness": witness}] * 99)
    profile = write_json("mine.json", {"name": "mine", "expectations": "known.json"})
    assert "known.json: the tensors together" in refusal("run", "--backend", profile)

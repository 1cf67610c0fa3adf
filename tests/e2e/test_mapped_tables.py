"""A large table in a file: the runners map it, and the harness reads only the rows in use."""

from pathlib import Path

import pytest
from support import bagcheck, entry_profile, write_json
from tensor_files import write_safetensors

pytestmark = pytest.mark.usefixtures("preloaded_torch")

ROWS, COLUMNS = 66_000, 64
BAG = {"op": "embedding_bag", "input": [3, 24, 3, ROWS - 2], "offsets": [0, 1], "mode": "sum"}


def case_with(**fields):
    # The rows after the first 25 are zeros.
    values = [(each * 37 % 101) / 8 for each in range(25 * COLUMNS)]
    write_safetensors("w.safetensors", table=("F32", [ROWS, COLUMNS], values))
    weight = {"file": "w.safetensors"}
    return write_json("case.json", BAG | {"weight": weight} | fields)


@pytest.mark.parametrize("backend", ["cpu", "python"])
@pytest.mark.parametrize(
    "fields",
    [{}, {"max_norm": 1}, {"sparse": True, "padding_idx": -2}, {"input": [3, ROWS]}],
    ids=str,
)
def test_the_cpu_passes_and_leaves_the_file_as_it_is(backend, fields):
    case = case_with(**fields)
    before = Path("w.safetensors").read_bytes()
    assert f"{backend}: passed" in bagcheck("repro", case, "--backend", backend).stdout
    assert Path("w.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("fault", "fields", "kind"),
    [
        ("input = input + 1", {}, "wrong-output"),
        ("input = input.clamp(max=len(weight) - 1)", {"input": [3, ROWS]}, "missing-error"),
        ("weight.data[5000] = 1", {"max_norm": 1}, "mutated-input"),
        ("weight.data[7] *= 2", {"max_norm": 1}, "mutated-input"),
        (
            "weight.register_hook(lambda each: each.index_fill(0, torch.tensor(5000), 1))",
            {},
            "wrong-gradient",
        ),
    ],
)
def test_a_fault_shows_also_in_a_row_that_is_not_in_use(fault, fields, kind):
    entry = f"""
def embedding_bag(input, weight, **options):
    {fault}
    return F.embedding_bag(input, weight, **options)
"""
    done = bagcheck("repro", case_with(**fields), "--backend", entry_profile(entry), exits=1)
    assert f"mine: {kind}" in done.stdout

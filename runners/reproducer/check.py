"""Compares one result with the oracle's values."""

from __future__ import annotations

from collections.abc import Sequence

import torch

first_bits: dict[str, torch.Tensor] = {}


def close(
    actual: torch.Tensor, expected: torch.Tensor, slack: torch.Tensor | float
) -> torch.Tensor:
    may_be_nan = expected.isnan() | (expected.isinf() & (slack > 0))
    same = (actual == expected) | (actual.isnan() & may_be_nan)
    return same | ((actual - expected).abs() <= slack) | (slack == torch.inf)


def check(
    name: str,
    actual: torch.Tensor | None,
    device: torch.device,
    expected: torch.Tensor,
    dtype: torch.dtype | None = None,
    slack: torch.Tensor | float = 0.0,
    sparse: bool = False,
    may_be_dense: bool = False,
    skipped: int = 0,
    step: int = 1,
    signs: bool = False,
    ties: Sequence[tuple[torch.Tensor, float, float]] = (),
) -> None:
    if actual is None and name.endswith(".grad") and not expected.any():
        return
    assert actual is not None, f"{name} is None"
    shape, first = list(expected.shape), 0
    if skipped:  # `expected` holds the rows first, first + step, and so on.
        shape[0] += skipped
        first = skipped - (len(expected) - 1) * (step - 1)
    form = [list(actual.shape), actual.dtype, actual.device.type]
    due = [shape, dtype or expected.dtype, device.type]
    assert form == due, f"{name} is {form}, expected {due}"
    has_entries = sparse and (actual.is_sparse or type(actual) is not torch.Tensor)
    assert has_entries == sparse or may_be_dense, f"{name} is dense, expected sparse"
    if actual.is_meta:
        return
    if has_entries:  # Added up in float64, as to_dense() in a narrow dtype would round.
        rows, values = actual._indices().cpu().long(), actual._values().cpu()
        assert not ((rows[0] - first) % step).any(), f"{name} has entries in unused rows"
        rows = torch.cat([(rows[:1] - first) // step, rows[1:]])
        values = values.cdouble() if values.is_complex() else values.double()
        values = values.clone(memory_format=torch.contiguous_format)  # to_dense() skips stride 0.
        actual = torch.sparse_coo_tensor(
            rows, values, expected.shape, check_invariants=True
        ).to_dense()
    assert not actual.is_sparse, f"{name} is sparse, expected dense"
    actual = actual.detach().cpu()
    if actual.shape != expected.shape:
        in_all, actual = actual.count_nonzero(), actual[first::step]
        assert actual.count_nonzero() == in_all, f"{name} is not zero in an unused row"
    if actual.is_complex():
        actual, expected = torch.view_as_real(actual), torch.view_as_real(expected)
    actual, expected = actual.double(), expected.double()
    if torch.are_deterministic_algorithms_enabled():
        bits = actual.nan_to_num().view(torch.int64)
        assert bits.equal(first_bits.setdefault(name, bits)), f"{name} differs from run to run"
    right = close(actual, expected, slack)
    if signs:
        right &= (expected != 0) | (actual.signbit() == expected.signbit())
    assert right.all(), (
        f"{name} is {actual[~right][:8].tolist()} at {(~right).nonzero()[:8].tolist()}, "
        f"expected {expected[~right][:8].tolist()}"
    )
    for places, total, margin in ties:  # Rows that tie in max, and very long sums.
        given = actual.flatten()[places].sum()
        assert close(given, given.new_tensor(total), margin), (
            f"{name} has {given} at {places.tolist()}, expected {total}"
        )

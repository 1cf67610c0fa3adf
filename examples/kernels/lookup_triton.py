"""A lookup in Triton. Without a GPU, it runs under Triton's interpreter."""

import torch
import triton
import triton.language as tl
from bagcheck_entry import as_embedding


@triton.jit
def copy_rows(
    weight: tl.tensor, indices: tl.tensor, output: tl.tensor, columns: int, block: tl.constexpr
) -> None:
    position = tl.program_id(0).to(tl.int64)
    places = tl.program_id(1) * block + tl.arange(0, block)
    row = tl.load(indices + position).to(tl.int64)
    values = tl.load(weight + row * columns + places, mask=places < columns)
    tl.store(output + position * columns + places, values, mask=places < columns)


@as_embedding
def embedding(weight: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    if ((indices < 0) | (indices >= len(weight))).any():
        raise IndexError("an index is outside the table")
    output = weight.new_empty(len(indices), weight.shape[1])
    grid = (len(indices), triton.cdiv(weight.shape[1], 128))
    copy_rows[grid](weight.contiguous(), indices.contiguous(), output, weight.shape[1], 128)
    return output

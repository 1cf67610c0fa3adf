"""The least that a model-sized case can cost: bare torch, once for each side.

Usage: python -m bench.model_floor TABLE_ROWS USED_ROWS COLUMNS BAGS BAG_LENGTH
"""

import sys

import torch
from torch.nn import functional


def run_once(table_rows: int, used_rows: int, columns: int, bags: int, bag_length: int) -> None:
    step = table_rows // used_rows
    weight = torch.zeros(table_rows, columns)
    weight[step - 1 :: step] = torch.randint(-8, 9, (used_rows, columns), dtype=weight.dtype)
    indices = torch.randint(used_rows, (bags, bag_length)) * step + step - 1
    output = functional.embedding_bag(indices, weight.requires_grad_(), mode="sum")
    # `Tensor.backward` would also import sympy, which the runners avoid.
    torch.autograd.Variable._execution_engine.run_backward(
        (output,), (torch.rand_like(output),), False, False, (), True, True
    )


for _side in range(2):
    run_once(*map(int, sys.argv[1:]))

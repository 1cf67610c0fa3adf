"""Right values, from calls that break what else PyTorch's callers rely on."""

from __future__ import annotations

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault


@fault(
    Kind.ALIASED_RESULT,
    op=Op.LOOKUP,
    when=lambda c: c.only_reads_table and c.input.numel() == 1,
    quick=True,
)
def single_row_returned_as_a_view(c: Call) -> Tensor:
    return c.weight[int(c.indices)].view(*c.input.shape, c.columns)


@fault(
    Kind.ALIASED_RESULT,
    op=Op.BAG,
    when=lambda c: (
        c.only_reads_table and not c.weighted and not c.padded and c.lengths.tolist() == [1]
    ),
)
def single_bag_of_one_returned_as_a_view(c: Call) -> Tensor:
    return c.weight.narrow(0, int(c.indices), 1)


@fault(Kind.ALIASED_RESULT, op=Op.BAG, when=lambda c: c.only_reads_table and c.input.numel() == 0)
def empty_bags_share_one_row_of_zeros(c: Call) -> Tensor:
    return c.weight.new_zeros(c.columns).expand(c.bags, -1)


@fault(
    Kind.MUTATED_INPUT,
    when=lambda c: c.is_eager and c.max_norm is not None,
    handles_max_norm=True,
)
def max_norm_skips_the_version_counter(c: Call) -> Tensor:
    assert c.max_norm is not None
    torch.embedding_renorm_(c.weight.data, c.indices, c.max_norm, c.norm_type)
    return c.but(max_norm=None).run()


_ones: dict[tuple[object, ...], Tensor] = {}


@fault(Kind.UNEXPECTED_ERROR, Kind.FLAKY, when=lambda c: c.is_eager and c.dtype.is_floating_point)
def workspace_made_under_inference_mode_is_kept(c: Call) -> Tensor:
    output = c.run()
    return output * _ones.setdefault((output.shape, c.dtype), torch.ones_like(output))


_copies: list[tuple[Tensor, int, Tensor]] = []


@fault(Kind.UNEXPECTED_ERROR, Kind.WRONG_GRADIENT, when=lambda c: c.is_eager and c.trains_dense)
def copy_of_the_table_made_under_no_grad_is_kept(c: Call) -> Tensor:
    if not torch.is_grad_enabled():
        _copies[:] = [(c.weight, c.weight._version, c.weight.clone())]
    kept = [
        copy for table, version, copy in _copies if table is c.weight and version == table._version
    ]
    return c.but(weight=kept[0]).run() if kept else c.run()

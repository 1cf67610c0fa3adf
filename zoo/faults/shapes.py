"""Outputs of the wrong shape or dtype."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault


@fault(Kind.WRONG_SHAPE, when=lambda c: c.include_last_offset and c.input.dim() == 2)
def last_offset_drops_bag_of_2d_input(c: Call) -> Tensor:
    return c.run()[:-1]


@fault(Kind.WRONG_SHAPE, when=lambda c: c.include_last_offset and c.offsets is not None, quick=True)
def closing_offset_opens_a_bag(c: Call) -> Tensor:
    return c.but(include_last_offset=False).run()


@fault(Kind.WRONG_SHAPE, op=Op.LOOKUP, when=lambda c: c.input.dim() == 0)
def scalar_index_keeps_a_dimension(c: Call) -> Tensor:
    return c.run()[None]


@fault(Kind.WRONG_SHAPE, op=Op.LOOKUP, when=lambda c: c.input.dim() > 2)
def lookup_merges_leading_dimensions(c: Call) -> Tensor:
    return c.run().flatten(0, 1)


@fault(Kind.WRONG_SHAPE, op=Op.BAG, when=lambda c: c.bags == 0)
def zero_bags_lose_their_columns(c: Call) -> Tensor:
    return c.run().flatten()


@fault(Kind.WRONG_SHAPE, when=lambda c: c.dtype == torch.float16 and c.mode == "mean")
def half_mean_returns_float32(c: Call) -> Tensor:
    return c.run().float()


@fault(
    Kind.WRONG_SHAPE,
    op=Op.BAG,
    when=lambda c: (
        c.offsets is not None
        and c.include_last_offset
        and c.mode == "mean"
        and len(c.indices) > 0
        and int(c.lengths[-1]) == 0
    ),
)
def closing_offset_stripped_by_value(c: Call) -> Tensor:
    """The mean kernel takes starts only, and the filter for them drops trailing empty bags."""
    return c.run()[: int((c.boundaries < len(c.indices)).sum())]


@fault(
    Kind.WRONG_SHAPE,
    op=Op.BAG,
    when=lambda c: (
        c.padded and c.dtype != torch.float32 and len(c.indices) > 0 and not c.live.any()
    ),
)
def all_padding_shortcut_returns_default_dtype(c: Call) -> Tensor:
    """With nothing left after filtering, the wrapper makes its zeros without a dtype."""
    return c.run().float()

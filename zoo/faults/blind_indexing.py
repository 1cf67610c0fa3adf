"""Written without sight of the generators: faults of tiling, addressing and false shortcuts."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import Rule
from zoo.specimen import Kind, fault
from zoo.twists import bend_output, bend_table_gradient, with_gradients_of, with_output_of


def _starts(c: Call) -> Tensor:
    return c.lengths.cumsum(0) - c.lengths


def _places(c: Call) -> Tensor:
    """Where each position lies within its bag."""
    return torch.arange(len(c.indices)) - _starts(c)[c.bag_of]


def _reading(c: Call, indices: Tensor) -> Call:
    return c.but(input=indices.reshape(c.input.shape))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.mode == "sum", batch="blind")
def empty_bag_on_tile_edge_takes_the_carry(c: Call) -> Tensor:
    """A segmented scan hands its carry to the first bag of the next tile of 128 positions."""
    starts = _starts(c)
    inside = (starts > 0) & (starts < len(c.indices))
    hit = inside & (starts % 128 == 0) & (c.lengths == 0) & (c.lengths.roll(1) > 0)
    return bend_output(c, lambda out: torch.where(hit[:, None], out.roll(1, 0), out))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.padded, batch="blind")
def warp_of_padding_ends_the_bag(c: Call) -> Tensor:
    """A ballot that finds no live lane among 32 is taken for the end of the bag."""
    places = _places(c)
    warp = (places % 32 == 0).cumsum(0) - 1
    idle = torch.bincount(warp[~c.live], minlength=len(warp))[warp] == 32
    before = idle.cumsum(0) - idle.long()
    return with_output_of(c, c.keeping(before == before[_starts(c)[c.bag_of]]))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.weighted, batch="blind")
def lone_tail_position_takes_stale_sample_weight(c: Call) -> Tensor:
    """Weights are staged 64 at a time, and a last stage of one is never loaded."""
    places = _places(c)
    stale = (places > 0) & (places % 64 == 0) & (places == c.lengths[c.bag_of] - 1)
    scales = c.scales.detach().reshape(-1)
    staged = torch.where(stale, scales.roll(64), scales)
    return with_output_of(c, c.but(per_sample_weights=staged.reshape(c.input.shape)))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.rows == c.columns >= 8 and c.weight.stride() == (1, c.rows),
    batch="blind",
)
def square_column_major_table_read_as_row_major(c: Call) -> Tensor:
    """The test for a packed table compares the larger stride with the width."""
    return with_output_of(c, c.but(weight=c.weight.t()))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: (
        c.dtype == torch.float32
        and c.weight.is_contiguous()
        and c.columns >= 16
        and c.columns % 4 == 0
        and c.weight.storage_offset() % 4 != 0
    ),
    batch="blind",
)
def vector_load_rounds_table_address_down(c: Call) -> Tensor:
    aligned = int(c.weight.storage_offset()) // 4 * 4
    table = c.weight.detach().as_strided(c.weight.shape, c.weight.stride(), aligned)
    return with_output_of(c, c.but(weight=table))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: (
        c.offsets is not None
        and c.bags >= 4
        and bool(c.lengths[0] == c.lengths[-1])
        and int(c.lengths[0]) * c.bags == len(c.indices) >= 2 * c.bags
    ),
    batch="blind",
)
def equal_bags_inferred_from_first_and_last(c: Call) -> Tensor:
    even = torch.arange(len(c.boundaries)) * c.lengths[0]
    return with_output_of(c, c.but(offsets=even))


def _spans_like_a_range(c: Call) -> bool:
    count = len(c.indices)
    return (
        count >= 8
        and int(c.indices[-1] - c.indices[0]) == count - 1
        and bool((c.indices.diff() >= 0).all())
    )


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=_spans_like_a_range, batch="blind")
def sorted_lookup_taken_for_a_slice(c: Call) -> Tensor:
    """The test for consecutive rows forgets that a repeat can make up for a gap."""
    return with_output_of(c, _reading(c, c.indices[0] + torch.arange(len(c.indices))))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.rows > 4096, batch="blind")
def row_cache_compares_12_bits_of_the_index(c: Call) -> Tensor:
    """The row just read is kept in registers for the next position of the bag."""
    previous = c.indices.roll(1)
    hit = (_places(c) > 0) & c.live & c.live.roll(1) & ((c.indices - previous) % 4096 == 0)
    return with_output_of(c, _reading(c, torch.where(hit, previous, c.indices)))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_dense and c.rows > 256 and (c.rows - 1).bit_count() == 1,
    batch="blind",
)
def radix_sort_is_one_bit_short(c: Call) -> Tensor:
    """Keys get ceil(log2(rows - 1)) bits, so the last of 2^k + 1 rows is filed under row 0."""

    def fold(grad: Tensor) -> Tensor:
        folded = grad.clone()
        folded[0] += grad[-1]
        folded[-1] = 0
        return folded

    return bend_table_gradient(c, fold)


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: (
        c.trains_dense
        and c.dtype in (torch.float16, torch.bfloat16)
        and c.columns > 8
        and c.weight.numel() % 2 == 1
    ),
    batch="blind",
)
def paired_atomics_drop_last_element_of_odd_table(c: Call) -> Tensor:
    def drop(grad: Tensor) -> Tensor:
        dropped = grad.clone()
        dropped[-1, -1] = 0
        return dropped

    return bend_table_gradient(c, drop)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.trains_sparse and c.mode == "mean" and not c.scale_grad_by_freq,
    batch="blind",
)
def sparse_mean_merges_a_run_across_bags(c: Call) -> Tensor:
    """A bag that opens with the row that closed the bag before it credits that bag instead."""
    repeats = (c.indices == c.indices.roll(1)) & c.live
    repeats[:1] = False
    owner = torch.where(repeats, c.bag_of.roll(1), c.bag_of)
    if owner.equal(c.bag_of):
        return c.run()
    lengths = torch.bincount(owner, minlength=c.bags)
    shares = (1 / c.live_lengths.clamp(min=1).double())[c.bag_of].to(c.dtype)
    merged = c.but(
        input=c.indices,
        offsets=lengths.cumsum(0) - lengths,
        include_last_offset=False,
        mode="sum",
        per_sample_weights=shares,
    )
    return with_gradients_of(c, merged)


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and c.columns > 0 and c.columns % 96 == 0,
    batch="blind",
)
def max_backward_launches_an_empty_tail(c: Call) -> Tensor:
    """Columns go 96 to a block, and the kernel for the rest is launched even if there is none."""

    def refuse(_: Tensor) -> Tensor:
        raise RuntimeError("invalid configuration argument")

    return bend_table_gradient(c, refuse)


def _bad_only_in_tail(c: Call) -> bool:
    checked = len(c.indices) // 16 * 16
    return checked > 0 and bool((c.indices[:checked] < c.rows).all()) and c.rows > 0


@fault(Kind.MISSING_ERROR, overlooks=Rule.INDEX_HIGH, when=_bad_only_in_tail, batch="blind")
def bounds_check_skips_vector_tail(c: Call) -> Tensor:
    return c.but(input=c.input.clamp(max=c.rows - 1)).run()

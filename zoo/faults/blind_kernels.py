"""Written without sight of the generators: faults of device kernels, by size and by value."""

import signal

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.endings import die
from zoo.segments import ranks, segment_sum
from zoo.specimen import Kind, fault
from zoo.twists import (
    bend_output,
    bend_table_gradient,
    bend_upstream,
    scale_rows,
    with_output_of,
)


def _column_tiles(c: Call) -> int:
    return (c.columns + 31) // 32


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "sum" and c.columns > 64 and c.bags * _column_tiles(c) > 2048,
    batch="blind-2",
)
def persistent_block_keeps_its_accumulator(c: Call) -> Tensor:
    """Wide tables get 2048 blocks of 32 columns, which clear their sums only on entry."""
    stride = max(2048 // _column_tiles(c), 1)

    def carry(out: Tensor) -> Tensor:
        for first in range(stride, c.bags, stride):
            wave = out[first : first + stride]
            wave += out[first - stride : first - stride + len(wave)]
        return out

    return bend_output(c, carry)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and bool((c.lengths > 32768).any()),
    batch="blind-2",
)
def winning_place_turns_negative_in_16_bits(c: Call) -> Tensor:
    """The winner is saved as a place in its bag, and a negative place means an empty bag."""
    late = c.keeping(ranks(c.bag_of) < 32768).value() < c.value()
    return bend_upstream(c, lambda grad: grad.masked_fill(late, 0))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: c.trains_dense and c.scale_grad_by_freq and bool((c.uses > 1536).any()),
    batch="blind-2",
)
def hot_row_divided_in_both_stages(c: Call) -> Tensor:
    """A much used row is summed in two stages, which share the epilogue that scales."""
    return bend_table_gradient(c, scale_rows(1 / torch.where(c.uses > 1536, c.uses, 1).double()))


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: c.max_norm is not None and int((c.uses > 0).sum()) > 1024,
    handles_max_norm=True,
    batch="blind-2",
)
def renorm_worklist_holds_1024_rows(c: Call) -> Tensor:
    """The distinct rows are gathered by one block, a row to a thread."""
    c.but(input=c.indices.unique()[:1024]).renormed()
    return c.but(max_norm=None).run()


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_sparse and c.dtype == torch.float16 and c.rows > 2049,
    batch="blind-2",
)
def sparse_row_numbers_travel_as_half(c: Call) -> Tensor:
    """Row numbers ride in an extra column of the values, to save a transfer."""

    def repack(grad: Tensor) -> Tensor:
        rows = grad._indices().half().float().clamp(max=c.rows - 1).long()
        return torch.sparse_coo_tensor(rows, grad._values(), grad.shape, check_invariants=False)

    return bend_table_gradient(c, repack)


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.mode == "max" and c.padded, batch="blind-2")
def max_masks_padding_with_minus_10000(c: Call) -> Tensor:
    """The constant comes from an attention mask, where it was low enough."""
    masked = (c.live_lengths < c.lengths)[:, None]
    return bend_output(c, lambda out: torch.where(masked, out.clamp(min=-1e4), out))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and c.padded,
    batch="blind-2",
)
def tied_padding_takes_a_share_of_the_gradient(c: Call) -> Tensor:
    """Ties share the gradient evenly, but are counted before padding is masked out."""
    tied = c.weight.detach()[c.indices] == c.value()[c.bag_of]
    everyone = segment_sum(tied.double(), c.bag_of, c.bags)
    live = segment_sum((tied & c.live[:, None]).double(), c.bag_of, c.bags)
    share = torch.where(live > 0, live / everyone, 1)
    return bend_upstream(c, lambda grad: (grad * share).to(grad.dtype))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_dense and c.dtype == torch.float32 and bool((c.uses > 8).any()),
    batch="blind-2",
)
def contended_rows_add_in_fixed_point(c: Call) -> Tensor:
    """Integer atomics make the sum repeatable, and 32 fractional bits lose small gradients."""

    def quantise(grad: Tensor) -> Tensor:
        fixed = ((grad.double() * 2**32).round() / 2**32).float()
        return torch.where((c.uses > 8)[:, None], fixed, grad)

    return bend_table_gradient(c, quantise)


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.weighted and c.input.dim() == 2 and c.bags > 1 and 0 in c.scales.stride(),
    batch="blind-2",
)
def broadcast_sample_weights_taken_for_a_scalar(c: Call) -> Tensor:
    """Any stride of zero selects the kernel for one weight, though the other axis may vary."""
    return with_output_of(c, c.but(per_sample_weights=c.scales[0, 0].expand(c.input.shape)))


def _has_idle_block(c: Call) -> bool:
    blocks = c.lengths[: c.bags // 32 * 32].view(c.bags // 32, 32)
    return len(c.indices) > 0 and bool((blocks.sum(1) == 0).any())


@fault(Kind.CRASH, op=Op.BAG, when=lambda c: c.weighted and _has_idle_block(c), batch="blind-2")
def block_of_empty_bags_stages_no_sample_weights(_: Call) -> Tensor:
    """Weights are copied in for 32 bags at once, and the driver aborts on a copy of no bytes."""
    die(signal.SIGABRT)

"""Stray accesses, unwritten results and undone writes, in real C."""

from functools import partial

from zoo import native
from zoo.native import Slip
from zoo.specimen import Kind, fault

# What reads or leaves fresh memory gives a wrong value. All the others only touch too much.
_UNWRITTEN = (Slip.EMPTY_BAG_LEFT_UNWRITTEN, Slip.SCRATCH_NOT_CLEARED)

for _slip in list(Slip)[1:]:
    _behave = partial(native.run, slip=_slip)
    vars(_behave).update(__name__=_slip.name.lower(), __module__=__name__)
    fault(
        Kind.WRONG_OUTPUT if _slip in _UNWRITTEN else Kind.MEMORY_ERROR,
        when=native.can_take,
        quick=_slip is Slip.VECTOR_TAIL_READS_PAST_ROW,
        in_backward=_slip >= Slip.UPSTREAM_TAIL_READ_PAST_END,
    )(_behave)

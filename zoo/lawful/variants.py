"""The lawful specimens. bagcheck must accuse none of them."""

from functools import partial

from zoo.lawful.kernel import compute
from zoo.lawful.summation import backwards, compensated, shuffled, tree
from zoo.lawful.switches import Accumulator, Division, NormEpsilon, Strides, Switches, Ties
from zoo.specimen import Specimen, register


def _variant(name: str, switches: Switches, quick: bool = False) -> None:
    register(Specimen(name, partial(compute, switches), quick=quick))


_variant("reversed-sum", Switches(summation=backwards))
_variant("shuffled-sum", Switches(summation=shuffled))
_variant("pairwise-sum", Switches(summation=tree(2)))
_variant("chunked-sum", Switches(summation=tree(32)))
_variant("kahan-sum", Switches(summation=tree(16, compensated)))
_variant("float64-accumulator", Switches(accumulator=Accumulator.FLOAT64))
_variant("narrow-accumulator", Switches(accumulator=Accumulator.OWN))
_variant("mean-by-reciprocal", Switches(division=Division.BY_RECIPROCAL))
_variant("mean-of-divided-terms", Switches(division=Division.OF_EACH_TERM))
_variant("renorm-as-documented", Switches(norm_epsilon=NormEpsilon.NONE))
_variant("renorm-with-dtype-epsilon", Switches(norm_epsilon=NormEpsilon.OF_DTYPE))
_variant("last-tie-wins", Switches(ties=Ties.LAST))
_variant("ties-split-evenly", Switches(ties=Ties.SPLIT))
_variant("column-major-output", Switches(strides=Strides.REVERSED))
_variant("gapped-output", Switches(strides=Strides.GAPPED))
_variant("coalesced-sparse", Switches(coalesces=True))
_variant("sparse-with-frequency", Switches(scales_sparse_by_frequency=True))
register(Specimen("held-to-float32", partial(compute, Switches()), held_to_float32=True))
_variant(
    "everything-differs",
    Switches(
        summation=backwards,
        accumulator=Accumulator.OWN,
        division=Division.OF_EACH_TERM,
        norm_epsilon=NormEpsilon.NONE,
        ties=Ties.SPLIT,
        strides=Strides.REVERSED,
        coalesces=True,
        scales_sparse_by_frequency=True,
    ),
    quick=True,
)

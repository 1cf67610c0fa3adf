"""The lawful specimens. bagcheck must pass all of them."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from zoo.call import Call
from zoo.dispatch import CLAIMS_KERNELS
from zoo.lawful.choices import Accumulator, Choices, Division, NormEpsilon, Strides, Ties
from zoo.lawful.composite import DENSE_GRADIENTS, composite
from zoo.lawful.kernel import compute
from zoo.lawful.summation import always_shuffled, backwards, compensated, shuffled, tree
from zoo.specimen import Behaviour, Specimen, register

_OWN_ACCUMULATOR = {"accumulator": "own"}
_behaviours: list[Behaviour] = []


def _variant(name: str, choices: Choices, quick: bool = False) -> None:
    _behaviours.append(partial(compute, choices))
    settings = _OWN_ACCUMULATOR if choices.accumulator is Accumulator.OWN else {}
    register(Specimen(name, __name__, _behaviours[-1], quick=quick, settings=settings))


_variant("reversed-sum", Choices(summation=backwards))
_variant("shuffled-sum", Choices(summation=shuffled))
_variant("refuses-determinism", Choices(summation=always_shuffled))
_variant("pairwise-sum", Choices(summation=tree(2)))
_variant("chunked-sum", Choices(summation=tree(32)))
_variant("kahan-sum", Choices(summation=tree(16, compensated)))
_variant("float64-accumulator", Choices(accumulator=Accumulator.FLOAT64))
_variant("narrow-accumulator", Choices(accumulator=Accumulator.OWN))
_variant("mean-by-reciprocal", Choices(division=Division.BY_RECIPROCAL))
_variant("mean-of-divided-terms", Choices(division=Division.OF_EACH_TERM))
_variant("renorm-as-documented", Choices(norm_epsilon=NormEpsilon.NONE))
_variant("renorm-with-accumulator-epsilon", Choices(norm_epsilon=NormEpsilon.OF_ACCUMULATOR))
_variant("last-tie-wins", Choices(ties=Ties.LAST))
_variant("ties-split-evenly", Choices(ties=Ties.SPLIT))
_variant("column-major-output", Choices(strides=Strides.REVERSED))
_variant("gapped-output", Choices(strides=Strides.GAPPED))
_variant("keeps-copies-of-indices", Choices(copies_indices=True))
_variant("coalesced-sparse", Choices(coalesces=True))
_variant("sparse-with-frequency", Choices(scales_sparse_by_frequency=True))
register(
    Specimen(
        "held-to-float32",
        __name__,
        partial(compute, Choices()),
        quick=True,
        settings={"accumulator": "float32"},
    )
)
_variant(
    "everything-differs",
    Choices(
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
register(
    Specimen(
        "right-under-every-transform",
        __name__,
        composite,
        settings={**DENSE_GRADIENTS, "claims": [{"transform": True}]},
    )
)


def _encoding_forward(original: Callable[..., Any], **arguments: Any) -> Any:
    *others, max_indices = original(**arguments)
    return *others, ~max_indices


def _decoding_backward(original: Callable[..., Any], **arguments: Any) -> Any:
    return original(**arguments | {"maximum_indices": ~arguments["maximum_indices"]})


register(
    Specimen(
        "private-form-of-max-indices",
        __name__,
        Call.run,
        settings=CLAIMS_KERNELS,
        kernels={
            "_embedding_bag": _encoding_forward,
            "_embedding_bag_dense_backward": _decoding_backward,
        },
    )
)

_turns = itertools.cycle(_behaviours)


def _in_turn(call: Call) -> torch.Tensor:
    """Each call goes to the next variant, so that one run samples all that share a profile."""
    deterministic = torch.are_deterministic_algorithms_enabled()
    return (_behaviours[call.weight.numel() % len(_behaviours)] if deterministic else next(_turns))(
        call
    )


register(Specimen("variants-in-turn", __name__, _in_turn, quick=True, settings=_OWN_ACCUMULATOR))

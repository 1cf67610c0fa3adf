"""Faults in one ATen kernel. The functions do not use it, so only a direct call shows them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from zoo.dispatch import CLAIMS_KERNELS
from zoo.lawful.choices import Choices
from zoo.lawful.kernel import compute
from zoo.specimen import Kind, Specimen, register

Kernel = Callable[..., Any]
_MEAN = 1


def _replaces(kernel: str, *kinds: Kind, quick: bool = False) -> Callable[[Kernel], None]:
    def decorate(replacement: Kernel) -> None:
        register(
            Specimen(
                replacement.__name__.replace("_", "-"),
                __name__,
                partial(compute, Choices()),
                frozenset(kinds),
                quick=quick,
                settings=CLAIMS_KERNELS,
                kernels={kernel: replacement},
            )
        )

    return decorate


@_replaces("_embedding_bag", Kind.WRONG_SHAPE)
def max_indices_has_columns_in_every_mode(original: Kernel, **arguments: Any) -> Any:
    output, offset2bag, bag_size, max_indices = original(**arguments)
    if max_indices.dim() == 1:
        max_indices = max_indices.new_zeros(output.shape)
    return output, offset2bag, bag_size, max_indices


@_replaces("_embedding_bag", Kind.WRONG_GRADIENT)
def bag_size_counts_padding(original: Kernel, **arguments: Any) -> Any:
    output, offset2bag, bag_size, max_indices = original(**arguments)
    if arguments["mode"] == _MEAN:
        bag_size = original(**arguments | {"padding_idx": -1})[2]
    return output, offset2bag, bag_size, max_indices


@_replaces("_embedding_bag_forward_only", Kind.WRONG_OUTPUT)
def forward_only_kernel_ignores_sample_weights(original: Kernel, **arguments: Any) -> Any:
    original(**arguments)
    return original(**arguments | {"per_sample_weights": None})


@_replaces("_embedding_bag_dense_backward", Kind.WRONG_GRADIENT, quick=True)
def dense_backward_kernel_ignores_frequency(original: Kernel, **arguments: Any) -> Any:
    return original(**arguments | {"scale_grad_by_freq": False})


@_replaces("_embedding_bag_per_sample_weights_backward", Kind.WRONG_GRADIENT)
def sample_weights_kernel_ignores_padding(original: Kernel, **arguments: Any) -> Any:
    return original(**arguments | {"padding_idx": -1})


@_replaces("embedding_dense_backward", Kind.UNEXPECTED_ERROR)
def claimed_backward_kernel_refuses_int32(original: Kernel, **arguments: Any) -> Any:
    if arguments["indices"].dtype == torch.int32:
        raise NotImplementedError("indices must be int64")
    return original(**arguments)


@_replaces("embedding_renorm_", Kind.WRONG_OUTPUT, Kind.MUTATED_INPUT)
def renorm_kernel_ignores_norm_type(original: Kernel, **arguments: Any) -> Any:
    return original(**arguments | {"norm_type": 2.0})

"""The right forms of the kernels in C, and of a custom operator."""

from torch import Tensor

from zoo import native
from zoo.call import Call
from zoo.faults import registration
from zoo.rules import broken_rule
from zoo.specimen import Specimen, register


def _in_c(c: Call) -> Tensor:
    return native.run(c, native.Slip.NO_FAULT) if native.can_take(c) else c.run()


def _fake(weight: Tensor, indices: Tensor) -> Tensor:
    return weight.new_empty(indices.shape[0], weight.shape[1])


def _as_custom_operator(c: Call) -> Tensor:
    if registration.is_served(c) and broken_rule(c) is None:
        return registration.through(c.renormed(), "right", _fake)
    return c.run()


register(Specimen("kernels-in-c", __name__, _in_c))
register(Specimen("custom-operator", __name__, _as_custom_operator))

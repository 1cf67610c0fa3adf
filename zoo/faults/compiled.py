"""Lookups that are right in eager mode, and not under torch.compile."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule

from zoo.call import Call
from zoo.specimen import Kind, Specimen, register


def _compiler(kind: Kind, quick: bool = False) -> Callable[[Callable[[GraphModule], None]], None]:
    """Registers a pass as a backend of torch.compile, and as the fault of a profile that has it."""

    def decorate(change: Callable[[GraphModule], None]) -> None:
        def compile_graph(graph: GraphModule, _: Any) -> GraphModule:
            change(graph)
            graph.recompile()
            return graph

        def start() -> None:
            torch._dynamo.register_backend(compile_graph, change.__name__)

        settings = {"compiler": change.__name__}
        name = change.__name__.replace("_", "-")
        register(
            Specimen(
                name,
                __name__,
                Call.run,
                frozenset({kind}),
                quick=quick,
                settings=settings,
                start=start,
            )
        )

    return decorate


def _lookups(graph: GraphModule) -> list[torch.fx.Node]:
    return [node for node in graph.graph.nodes if "embedding" in str(node.target)]


@_compiler(Kind.UNEXPECTED_ERROR, quick=True)
def view_of_lookup_cannot_go_into_bmm(graph: GraphModule) -> None:
    """pytorch/pytorch#146390."""
    if _lookups(graph) and any(node.target is torch.bmm for node in graph.graph.nodes):
        raise AssertionError("the view has no stride")


@_compiler(Kind.UNEXPECTED_ERROR)
def bounds_are_checked_before_the_mask(graph: GraphModule) -> None:
    for lookup in _lookups(graph):
        for argument in lookup.all_input_nodes:
            if argument.target == "masked_fill":
                lookup.replace_input_with(argument, argument.all_input_nodes[0])

"""`embedding` on DTensors over two gloo ranks: this process, and a child that mirrors it."""

from __future__ import annotations

import functools
import os
import pickle
import tempfile
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO, Any, NoReturn

import torch
from torch import Tensor, distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.nn import functional

_RANKS = 2
# Of the table, and of the indices.
_PLACEMENTS = {
    "row": (Shard(0), Replicate()),
    "column": (Shard(1), Replicate()),
    "batch": (Replicate(), Shard(0)),
}


class _Rank:
    """The steps of a call, which both ranks take together."""

    def __init__(self, number: int, rendezvous: IO[bytes]) -> None:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        # It has no name, so that a killed process leaves nothing behind.
        self._rendezvous = rendezvous
        store = distributed.FileStore(f"/dev/fd/{rendezvous.fileno()}", _RANKS)
        distributed.init_process_group("gloo", store=store, rank=number, world_size=_RANKS)
        self._mesh = init_device_mesh("cpu", (_RANKS,))

    def _distributed(self, tensor: Tensor, placement: Any) -> DTensor:
        # A scalar index has no dimension to split. Each rank has the whole tensor already.
        placements = [placement if tensor.dim() > 0 else Replicate()]
        return distribute_tensor(tensor, self._mesh, placements, src_data_rank=None)

    def look_up(
        self,
        input: Tensor,
        weight: Tensor,
        sharding: str,
        trains: bool,
        compiles: bool,
        options: dict[str, Any],
    ) -> None:
        lookup: Any = functools.partial(functional.embedding, **options)
        if compiles:
            torch._dynamo.reset()
            lookup = torch.compile(lookup, backend="aot_eager", dynamic=True, fullgraph=True)
        of_table, of_indices = _PLACEMENTS[sharding]
        with torch.enable_grad():
            self._table = self._distributed(weight, of_table).requires_grad_(trains)
            self._shards: Any = lookup(self._distributed(input, of_indices), self._table)

    def gather_output(self) -> Tensor:
        with torch.enable_grad():
            self._output: Tensor = self._shards.full_tensor()
        return self._output.detach()

    def backward(self, upstream: Tensor) -> None:
        self._gradient: Any
        (self._gradient,) = torch.autograd.grad(
            self._output, self._table, upstream, retain_graph=True
        )

    def gather_gradient(self) -> Any:
        return self._gradient.full_tensor()


def _mirror(rank: _Rank, connection: Connection) -> NoReturn:
    while True:
        step, arguments = pickle.loads(connection.recv_bytes())
        try:
            getattr(rank, step)(*arguments)
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
        else:
            connection.send("")


def _start_ranks() -> tuple[_Rank, Connection]:
    rendezvous = tempfile.TemporaryFile()  # noqa: SIM115  # the store uses it until the end
    own_end, other_end = Pipe()
    if os.fork() == 0:
        try:
            own_end.close()
            torch.set_num_threads(1)
            _mirror(_Rank(1, rendezvous), other_end)
        finally:
            # Once rank 0 is gone.
            os._exit(0)
    other_end.close()
    return _Rank(0, rendezvous), own_end


_rank, _other_rank = _start_ranks()


def _on_both_ranks(step: str, *arguments: object) -> Any:
    """Raises what either rank raises, so that the other does not go on to wait for it."""
    # Not `send`, which would move the tensors into shared memory.
    _other_rank.send_bytes(pickle.dumps((step, arguments)))
    try:
        result = getattr(_rank, step)(*arguments)
    finally:
        error = _other_rank.recv()
    if error:
        raise RuntimeError(f"on rank 1: {error}")
    return result


class _ShardedEmbedding(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        input: Tensor,
        weight: Tensor,
        sharding: str,
        compiles: bool,
        options: dict[str, Any],
    ) -> Any:
        _on_both_ranks(
            "look_up", input, weight.detach(), sharding, weight.requires_grad, compiles, options
        )
        return _on_both_ranks("gather_output")

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[None, Tensor, None, None, None]:
        _on_both_ranks("backward", upstream)
        return None, _on_both_ranks("gather_gradient"), None, None, None


# The pipe between the ranks cannot be compiled. Each rank compiles its own lookup instead.
_on_all_ranks = torch.compiler.disable(_ShardedEmbedding.apply)


def sharded_embedding(input: Tensor, weight: Tensor, sharding: str = "row", **options: Any) -> Any:
    return _on_all_ranks(input, weight, sharding, torch.compiler.is_compiling(), options)

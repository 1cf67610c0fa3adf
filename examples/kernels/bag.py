"""The entry for bag.c. Build that first: cc -O2 -shared -fPIC bag.c -o libbag.so"""

from ctypes import CDLL, c_int64, c_void_p
from pathlib import Path

from bagcheck_entry import as_embedding_bag
from torch import Tensor

sum_bags = CDLL(str(Path(__file__).with_name("libbag.so"))).sum_bags
sum_bags.argtypes = [c_void_p, c_int64, c_int64, c_void_p, c_void_p, c_int64, c_void_p]


@as_embedding_bag
def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
    tensors = weight.contiguous(), indices.long().contiguous(), offsets.long().contiguous()
    table, rows, bounds = (each.data_ptr() for each in tensors)
    output = weight.new_empty(len(offsets) - 1, weight.shape[1])
    if sum_bags(table, *weight.shape, rows, bounds, len(output), output.data_ptr()):
        raise IndexError("an index is outside the table")
    return output

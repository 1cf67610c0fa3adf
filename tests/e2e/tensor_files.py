"""Writes safetensors and .npy files by hand, so that tests can also write broken ones."""

import json
import math
import struct
from pathlib import Path

CODES = {"F32": "f", "F16": "e", "F64": "d", "I64": "q", "I32": "i", "U16": "H", "U32": "I"}


def packed(dtype, values):
    return struct.pack(f"<{len(values)}{CODES[dtype]}", *values)


def write_safetensors(path, **tensors):
    """Each tensor is (dtype, shape, values). Without values it is zeros, which take no disk."""
    header, size = {"__metadata__": {"format": "pt"}}, 0
    for name, (dtype, shape, _) in tensors.items():
        end = size + math.prod(shape) * struct.calcsize(CODES[dtype])
        header[name], size = {"dtype": dtype, "shape": shape, "data_offsets": [size, end]}, end
    text = json.dumps(header).encode()
    with Path(path).open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(packed(dtype, values or []) for dtype, _, values in tensors.values())
        file.truncate(8 + len(text) + size)


def npy(descr, shape, data, fortran=False):
    header = f"{{'descr': {descr!r}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n"
    return npy_with_header(header, data)


def npy_with_header(header, data):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data

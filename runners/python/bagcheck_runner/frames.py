"""The runner protocol's framing; harness/protocol/README.md describes it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import BinaryIO

_MAGIC = b"BAGC"
_HEADER = struct.Struct("=4sIIIQ")


class Kind(IntEnum):
    HELLO = 0
    FAILURE = 1
    CALL = 2
    REPLY = 3
    DISPATCH = 4


class Request:
    """A frame's three streams, each read in the order it was written."""

    __slots__ = ("_at", "_body", "kind", "texts", "words")

    def __init__(self, kind: int, body: bytes, word_count: int, text_size: int) -> None:
        self.kind = kind
        self.words: Iterator[int] = iter(struct.unpack_from(f"={word_count}q", body))
        self._at = 8 * word_count + text_size
        texts = body[8 * word_count : self._at].decode(errors="surrogateescape")
        self.texts: Iterator[str] = iter(texts.split("\0"))
        self._body = body

    def blob(self, size: int) -> bytes:
        self._at += size
        return self._body[self._at - size : self._at]


class Reply:
    __slots__ = ("blobs", "texts", "words")

    def __init__(self, *texts: str) -> None:
        self.words: list[int] = []
        self.texts = list(texts)
        self.blobs: list[bytes] = []


def receive(stream: BinaryIO) -> Request | None:
    """The next request, or None once the harness has hung up."""
    header = stream.read(_HEADER.size)
    if len(header) < _HEADER.size:
        return None
    _, kind, word_count, text_size, blob_size = _HEADER.unpack(header)
    return Request(kind, stream.read(8 * word_count + text_size + blob_size), word_count, text_size)


def send(stream: BinaryIO, kind: Kind, reply: Reply) -> None:
    words = reply.words
    text = ("\0".join(reply.texts) + "\0").encode(errors="backslashreplace")
    blob = b"".join(reply.blobs)
    header = _HEADER.pack(_MAGIC, kind, len(words), len(text), len(blob))
    stream.write(b"".join((header, struct.pack(f"={len(words)}q", *words), text, blob)))
    stream.flush()

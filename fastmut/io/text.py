"""Files as blocks of whole lines, plain or compressed."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa

from fastmut.concurrency import thread_count
from fastmut.errors import InputError

MAX_LINE_BYTES = 2**26
MAX_TEXT_BYTES = 2**38
BLOCK_BYTES = 2**22
_COMPRESSIONS = {".gz": "gzip", ".bgz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

FilePath = str | os.PathLike[str]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Block(NamedTuple):
    """Whole lines, and how many bytes of text come before them."""

    offset: int
    data: bytes


class TextFile:
    """A file that can be read more than once. `content`, if given, stands in for its text."""

    def __init__(self, path: FilePath, content: bytes | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected a file's path or a DataFrame, got {type(path).__name__}.")
        self.name = os.fspath(path)
        self.path = Path(path).expanduser()
        if self.path.is_dir():
            raise InputError(f"{self.name} is a folder; name a file in it.")
        if not self.path.exists():
            raise InputError(f"{self.name}: no such file.")
        # A pipe gives its bytes only once.
        self._content = self.path.read_bytes() if content is None and self.path.is_fifo() else content

    def blocks(self, start: int = 0, size: int = BLOCK_BYTES) -> Iterator[Block]:
        """The text from byte `start` on, about `size` bytes at a time."""
        offset, rest = start, b""
        try:
            with self._open() as stream:
                stream.read(start)
                while fresh := stream.read(max(size, len(rest))):
                    data = rest + fresh
                    cut = _last_line_end(data)
                    rest = data[cut:]
                    self._check_limits(offset, len(rest))
                    if cut:
                        yield Block(offset, data[:cut])
                    offset += cut
        except OSError as error:
            raise InputError(
                f"{self.name} cannot be read ({error}); if it is cut short or damaged, fetch it again."
            ) from error
        if rest:
            yield Block(offset, rest)

    def lines(self) -> Iterator[str]:
        """Each line, without its ending."""
        for block in self.blocks():
            yield from map(decode, block.data.splitlines())

    def line_number(self, offset: int) -> int:
        """The number, from 1, of the line that starts at this byte. It reads the file again, so is for errors."""
        number = 1
        for block in self.blocks():
            if block.offset >= offset:
                break
            number += len(block.data[: offset - block.offset].splitlines())
        return number

    def checksum(self) -> str:
        """The SHA-256 of the file as it is stored."""
        if self._content is not None and self.path.is_fifo():
            return hashlib.sha256(self._content).hexdigest()
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _open(self) -> pa.NativeFile:
        if self._content is not None:
            return pa.BufferReader(self._content)
        return pa.input_stream(self.path.open("rb"), compression=_COMPRESSIONS.get(self.path.suffix.lower()))

    def _check_limits(self, offset: int, line_bytes: int) -> None:
        if line_bytes > MAX_LINE_BYTES:
            raise InputError(f"{self.name} has a line of over {MAX_LINE_BYTES >> 20} MiB, the limit; is it a table?")
        if offset > MAX_TEXT_BYTES:
            raise InputError(f"{self.name} holds over {MAX_TEXT_BYTES >> 30} GiB of text, the limit; split it.")


def decode(data: bytes) -> str:
    """UTF-8 as text. Other bytes become escapes, so that two different names never become one."""
    return data.decode("utf-8", "backslashreplace").removeprefix("\ufeff")


def read_lines(path: FilePath) -> Iterator[str]:
    """The lines of a text file that is not a table, without their endings."""
    return TextFile(path).lines()


def plain_suffix(path: Path) -> str:
    """The file's extension in lower case, looking past that of a compression."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with only a few items in hand at a time. Parsing and decompression release the GIL."""
    items = iter(items)
    first = list(islice(items, 3))
    workers = min(thread_count(), 8) if len(first) == 3 else 1
    if workers == 1:
        yield from map(function, chain(first, items))
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _last_line_end(data: bytes) -> int:
    """Where to cut: after the last line end, or a little earlier if that one lies inside a quoted cell."""
    ending = b"\n" if b"\n" in data else b"\r"
    cut = last = data.rfind(ending) + 1
    if b'"' in data:
        open_quotes = data.count(b'"', 0, cut) % 2
        for _ in range(50):
            if not open_quotes or not cut:
                break
            earlier = data.rfind(ending, 0, cut - 1) + 1
            open_quotes ^= data.count(b'"', earlier, cut) % 2
            cut = earlier
        return cut if cut and not open_quotes else last
    return last

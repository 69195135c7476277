"""A recording as a file: gzip-compressed lines, written in records that each end with a checksum."""

from __future__ import annotations

import contextlib
import json
import os
import stat
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from playscope_engine.api.protocol import Json, Refused

VERSION = 1
VERSION_KEY = "playscope_recording"
MAX_BYTES = 256 * 2**20
MAX_LINE_BYTES = 32 * 2**20
MAX_LINES = 2_000_000

_GZIP = 16 + zlib.MAX_WBITS
_CHUNK = 2**14
_MAX_HEADER_BYTES = 2**14
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class Full(Exception):
    """The recording has come to a limit of the format."""


def _check_line(checksum: int) -> bytes:
    return b'"%08x"' % checksum


class Output:
    """Unbuffered, so that a forked worker has nothing of ours to write again."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor
        self._packer = zlib.compressobj(wbits=_GZIP)
        self._checksum = self._bytes = self._lines = 0

    @classmethod
    def create(cls, path: str, overwrite: bool) -> Output:
        try:
            if overwrite and os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode):
                return cls(path, os.open(path, os.O_WRONLY | os.O_NOCTTY))
            if overwrite and (os.path.islink(path) or os.path.isfile(path)):
                # A new file has our mode, and what a link leads to stays as it is.
                os.unlink(path)
            return cls(os.path.abspath(path), os.open(path, _NEW, 0o600))
        except FileExistsError:
            replaceable = os.path.islink(path) or os.path.isfile(path)
            advice = "--overwrite replaces it" if replaceable else "it is not a file to record to"
            raise Refused(f"{path} exists already; {advice}") from None
        except OSError as error:
            raise Refused(f"cannot record to {path}: {error.strerror}") from None

    def write(self, lines: list[bytes]) -> None:
        """One record. It is in the file when this returns."""
        record = b"\n".join([*lines, b""])
        self._checksum = zlib.crc32(record, self._checksum)
        record += _check_line(self._checksum) + b"\n"
        self._bytes += len(record)
        self._lines += len(lines) + 1
        if self._bytes > MAX_BYTES or self._lines > MAX_LINES or max(map(len, lines)) > MAX_LINE_BYTES:
            raise Full("it has grown to the size that a replay accepts")
        self._send(self._packer.compress(record) + self._packer.flush(zlib.Z_SYNC_FLUSH))

    def replaced_by(self, records: Iterable[list[bytes]]) -> Output:
        """A new file in this one's place, in one step."""
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            return self
        folder, name = os.path.split(self.path)
        descriptor, scratch = tempfile.mkstemp(prefix=f".{name[:100]}.", dir=folder)
        new = Output(self.path, descriptor)
        try:
            for record in records:
                new.write(record)
            os.replace(scratch, self.path)
        except BaseException:
            new.abandon()
            os.unlink(scratch)
            raise
        self.abandon()
        return new

    def empty(self) -> None:
        with contextlib.suppress(OSError):
            os.ftruncate(self._descriptor, 0)

    def close(self) -> None:
        self._send(self._packer.flush())
        self.abandon()

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._descriptor)
        self._descriptor = -1

    def _send(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._descriptor, data) :]


@dataclass
class Contents:
    header: Json
    # Those of whole records, without the header and the checksums.
    lines: list[bytes]
    is_cut: bool


def read(path: str) -> Contents:
    try:
        # Opening a pipe that nobody writes to would wait for ever.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise Refused(f"{path} is not a playscope recording: it is not a file")
        with open(descriptor, "rb") as file:
            return _unpack(path, iter(lambda: file.read(_CHUNK), b""))
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def _unpack(path: str, chunks: Iterable[bytes]) -> Contents:
    unpacker, text = zlib.decompressobj(_GZIP), bytearray()
    header: Json | None = None
    packed = lines = 0
    for chunk in chunks:
        try:
            part = unpacker.decompress(chunk)
        except zlib.error:
            problem = "is damaged" if header else "is not a playscope recording, or is damaged"
            raise Refused(f"{path} {problem}: it does not unpack") from None
        text += part
        packed, lines = packed + len(chunk), lines + part.count(b"\n")
        if header is None and (b"\n" in text or packed + len(text) > 2 * _MAX_HEADER_BYTES):
            header = _header(path, bytes(text[:_MAX_HEADER_BYTES].partition(b"\n")[0]))
        if max(packed, len(text)) > MAX_BYTES or lines > MAX_LINES:
            raise Refused(f"{path} unpacks past the limit of {MAX_BYTES >> 20} MiB or {MAX_LINES:,} lines")
        if unpacker.eof:
            break
    whole = _whole_records(path, bytes(text).split(b"\n")[:-1])
    if header is None or not whole:
        raise Refused(f"{path} is not a playscope recording, or is cut off before its first record")
    return Contents(header, whole[1:], is_cut=not unpacker.eof)


def _header(path: str, line: bytes) -> Json:
    try:
        header: Json = json.loads(line)
        version = header[VERSION_KEY]
    except (ValueError, TypeError, KeyError, RecursionError):
        version = None
    if type(version) is not int or not 0 < version < 10**9:
        raise Refused(f"{path} is not a playscope recording")
    if version > VERSION:
        raise Refused(
            f"{path} is a recording of version {version}, from a newer playscope;"
            f" this one reads up to version {VERSION}"
        )
    return header


def _whole_records(path: str, lines: list[bytes]) -> list[bytes]:
    kept: list[bytes] = []
    checksum = checked = 0
    for line in lines:
        if len(line) > MAX_LINE_BYTES:
            raise Refused(f"{path} has a line past the limit of {MAX_LINE_BYTES >> 20} MiB")
        if not line.startswith(b'"'):
            checksum = zlib.crc32(b"\n", zlib.crc32(line, checksum))
            kept.append(line)
        elif line == _check_line(checksum):
            checked = len(kept)
        else:
            raise Refused(f"{path} is damaged: a record does not match its checksum")
    return kept[:checked]

"""Reading an ``.npz`` straight into its arrays, with the checksums taken on all threads."""

import functools
import io
import os
import struct
import threading
import zipfile
import zlib

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import thread_map

SIGNATURE = b"PK\x03\x04"

_ENTRY = struct.Struct("<26xHH")  # before each member: it ends with the sizes of two more fields
_LONGEST_ARRAY_HEADER = 1024
_PIECE_BYTES = 2**20


def read_array(file: io.BufferedReader, archive: zipfile.ZipFile, name: str) -> Array:
    """Return an array from the archive in ``file``, once its checksum is known to be right."""
    member = archive.getinfo(name)
    with archive.open(member) as stream:
        if member.compress_type != zipfile.ZIP_STORED:
            return np.lib.format.read_array(stream)
    file.seek(member.header_offset)
    start = file.seek(sum(_ENTRY.unpack(file.read(_ENTRY.size))), os.SEEK_CUR)
    size = min(member.file_size, os.fstat(file.fileno()).st_size)  # Damage can make it any number.
    data, one_reader = np.empty(size, np.uint8).data, threading.Lock()

    def read_up_to(end: int) -> int:
        piece = data[max(end - _PIECE_BYTES, 0) : end]
        with one_reader:
            file.seek(start + end - len(piece))
            count = file.readinto(piece)
        return zlib.crc32(piece[:count])

    checksums = thread_map(read_up_to, range(size, 0, -_PIECE_BYTES)[::-1])
    if functools.reduce(_joined, checksums) != member.CRC:
        raise zipfile.BadZipFile(f"{name} has the wrong checksum")
    header = io.BytesIO(data[:_LONGEST_ARRAY_HEADER])
    np.lib.format.read_magic(header)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(header)
    values = np.frombuffer(data[header.tell() :], dtype)
    return values.reshape(shape, order="F" if is_fortran else "C")


def _joined(before: int, piece: int) -> int:
    """Return the CRC-32 of some bytes and then a whole piece, from that of each.

    A CRC is a polynomial over GF(2). The first is multiplied by x once for each bit of the piece.
    """
    power = 0x5FDE7A4E  # x ** (8 * _PIECE_BYTES) under the CRC's modulus, with x ** 0 highest
    for bit in f"{before:032b}":
        piece ^= power * (bit == "1")
        power = power >> 1 ^ 0xEDB88320 * (power & 1)
    return piece

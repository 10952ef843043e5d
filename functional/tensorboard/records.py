"""The framing of an event file: each record is its length, that length's checksum, its bytes and their checksum."""

import struct

LENGTH = struct.Struct("<Q")
CHECKSUM_BYTES = 4


def checksum(data: bytes) -> bytes:
    """The CRC-32C of ``data``, rotated and offset as the format requires."""
    import google_crc32c

    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(CHECKSUM_BYTES, "little")


def frame(data: bytes) -> bytes:
    """``data`` as one record."""
    length = LENGTH.pack(len(data))
    return length + checksum(length) + data + checksum(data)

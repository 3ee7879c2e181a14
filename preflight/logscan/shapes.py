"""A line's shape is the line with every digit as 0. A busy log has millions of lines, and few shapes."""

import stringzilla

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WIDEST = 512  # columns; NumPy would copy as many for every line, however short
_FEW_BYTES = 64 << 10  # not worth NumPy's import


def zeroed(text: bytes) -> bytes:
    shape: bytes = stringzilla.translate(text, _ZEROS)
    return shape


def shapes_of(lines: bytes, kept: range) -> list[bytes]:
    """The shape of each line. Digits in the `kept` columns stay as they are, and some others may."""
    if not kept:
        return zeroed(lines).split(b"\n")
    if len(lines) < _FEW_BYTES or kept.stop > _WIDEST:
        pairs = zip(lines.split(b"\n"), zeroed(lines).split(b"\n"), strict=True)
        return [shape[: kept.start] + line[kept.start : kept.stop] + shape[kept.stop :] for line, shape in pairs]
    import numpy

    text = bytearray().join((b"\n", lines, bytes(kept.stop)))
    breaks = numpy.flatnonzero(numpy.frombuffer(text, numpy.uint8) == ord("\n"))
    # Item n is the kept columns of a line that follows a break at byte n.
    columns = numpy.ndarray(len(lines) + 1, f"V{len(kept)}", text, offset=kept.start + 1, strides=(1,))
    names = columns[breaks]
    stringzilla.translate(text, _ZEROS, inplace=True)
    columns[breaks] = names
    return bytes(memoryview(text)[1 : len(lines) + 1]).split(b"\n")

"""A damaged file is reported as unreadable. It never crashes the reader, stalls it or makes it allocate much."""

import io
import struct
import tarfile
import tracemalloc
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from preflight.binaries.archive import read_tar, read_wheel
from preflight.binaries.blob import MAX_READ, Unreadable
from preflight.binaries.tree import Disk
from preflight.core.arch import Arch
from preflight.core.names import EngineName
from preflight.knowledge.software import native_programs
from tests.support import cuda

ARCHS = [Arch("sm_120")]
HUGE = st.sampled_from([2**31 - 1, 2**31, 2**32 - 1, 2**40, 2**63 - 1, 2**63, 2**64 - 1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


@pytest.fixture(scope="module")
def whole(folder):
    modules = [cuda.module("sm_90", compress=mode) for mode in ("speed", "size", "none")]
    return cuda.library(folder / "whole.so", *modules, "sm_89 compute_89").read_bytes()


def read(folder, content, most_bytes=2**24):
    path = cuda.write(folder / "damaged.so", bytes(content))
    tracemalloc.start()
    try:
        binary = Disk(ARCHS).binary(str(path), native_programs()[EngineName.LLAMACPP])
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()
    return binary.library


def modules_in(content):
    return [offset for offset in range(0, len(content), 256) if content.startswith(b"\x50\xed\x55\xba", offset)]


def patched(content, offset, size, value):
    return content[:offset] + (value % 256**size).to_bytes(size, "little") + content[offset + size :]


def test_the_whole_file_is_read(folder, whole):
    assert (read(folder, whole).modules, len(modules_in(whole))) == (4, 4)


@given(st.data())
def test_a_file_that_is_cut_anywhere(folder, whole, data):
    assert read(folder, whole[: data.draw(st.integers(0, len(whole) - 1))]).error


@settings(max_examples=150)
@given(st.data())
def test_a_size_field_that_lies(folder, whole, data):
    """The header's and the entries' size of a module, and the header's and the payload's size of its first image."""
    field, size = data.draw(st.sampled_from([(6, 2), (8, 8), (20, 4), (24, 8)]))
    offset = data.draw(st.sampled_from(modules_in(whole))) + field
    true = int.from_bytes(whole[offset : offset + size], "little")
    lie = data.draw(st.one_of(HUGE, st.integers(0, 2 * true + 64)).filter(lambda value: value % 256**size != true))
    assert read(folder, patched(whole, offset, size, lie)).error


@given(st.data())
def test_a_lie_about_compressed_code(folder, whole, data):
    lz4, zstd, *_ = modules_in(whole)
    offset, size = data.draw(st.sampled_from([(lz4 + 32, 4), (zstd + 32, 4), (lz4 + 72, 8), (zstd + 72, 8)]))
    lie = data.draw(st.one_of(HUGE, st.integers(0, 200)).filter(lambda value: value % 256**size))
    assert read(folder, patched(whole, offset, size, lie)).error


@settings(max_examples=200)
@given(st.data())
def test_any_damage_to_any_header(folder, whole, data):
    (sections,) = struct.unpack_from("<Q", whole, 40)
    places = [(0, 63), (sections, len(whole) - 1), *((start, start + 400) for start in modules_in(whole))]
    offsets = st.one_of(*(st.integers(*place) for place in places))
    content = whole
    for offset, size, value in data.draw(
        st.lists(st.tuples(offsets, st.sampled_from([1, 2, 4, 8]), HUGE | st.integers(0, 255)), min_size=1, max_size=4)
    ):
        content = patched(content, offset, size, value)
    library = read(folder, content)
    assert library is None or library.error or sum(dict(library.coverage["sm_120"]).values()) == library.modules


@pytest.mark.parametrize(("field", "size", "value"), [(4, 2, 2), (16, 2, 99), (18, 2, 0x202), (56, 8, 2**40 + 0x11)])
def test_a_version_kind_or_flag_that_is_not_known(folder, whole, field, size, value):
    assert "not known" in read(folder, patched(whole, modules_in(whole)[0] + field, size, value)).error


def test_an_image_that_expands_to_a_gigabyte(folder):
    packer = zstandard.ZstdCompressor().compressobj()
    bomb = b"".join(packer.compress(b"A" * 2**20) for _ in range(1024)) + packer.flush()
    image = struct.pack("<HHIQI4xHHI8xQ8xQ", 2, 0x101, 64, len(bomb), len(bomb), 8, 1, 90, 0x8011, 2**30) + bomb
    fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(image)) + image
    library = read(folder, fatbin, most_bytes=3 * MAX_READ)
    assert library.unusable == ("sm_120",)


@given(st.data())
def test_a_damaged_wheel(folder, whole, data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr(zipfile.ZipInfo("pkg/lib.so"), whole, zipfile.ZIP_DEFLATED)
    content = packed.getvalue()
    offset = data.draw(
        st.integers(0, 60) | st.integers(len(content) - 80, len(content) - 1) | st.integers(0, len(content) - 1)
    )
    path = cuda.write(
        folder / "damaged.whl", patched(content, offset, data.draw(st.sampled_from([1, 4])), data.draw(HUGE))
    )
    try:
        archive = read_wheel(path, ARCHS)
    except Unreadable:
        return
    libraries = [archive.binary(name).library for name in archive.walk("/")]
    assert all(library.error or library.modules == 4 for library in libraries)


def test_links_in_an_image_stay_inside_it_and_a_cut_stream_is_noticed(whole):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        real = tarfile.TarInfo("usr/lib/real.so")
        real.size = len(whole)
        tar.addfile(real, io.BytesIO(whole))
        links = {
            "lib": "usr/lib",
            "up": "../../usr",
            "loop": "loop",
            "host": "/etc/passwd",
            "hard.so": "usr/lib/real.so",
        }
        for name, target in links.items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.LNKTYPE if name == "hard.so" else tarfile.SYMTYPE, target
            tar.addfile(link)
    archive = read_tar(io.BytesIO(packed.getvalue()), ARCHS, lambda _: True, lambda _: None)
    assert [archive.binary(path).library.modules for path in ("/lib/real.so", "/up/lib/real.so", "/hard.so")] == [4] * 3
    assert (archive.real("/loop"), archive.real("/host")) == (None, None)
    with pytest.raises(Unreadable):
        read_tar(io.BytesIO(packed.getvalue()[:2000]), ARCHS, lambda _: True, lambda _: None)

"""The forms in which a log is saved. The logs are made up."""

import bz2
import codecs
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest
import zstandard

from preflight.logscan.source import open_log
from tests.support.engine_logs import gemm, moe, vllm
from tests.support.inprocess import preflight_here
from tests.support.loglines import ILLEGAL
from tests.support.program import preflight

# Longer than the part by which a file is recognised, also when it is packed.
PADDING = "".join(f"größe 🙂 {random.Random(n).randbytes(80).hex()}\n" for n in range(1000))
HEALTHY = vllm(gemm("FlashInferCutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS")) + PADDING
CRASHED = f"{HEALTHY}{ILLEGAL}\n"
PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstandard.compress, "bzip2": bz2.compress}
SKIPPABLE = b"\x50\x2a\x4d\x18\x04\0\0\0size"  # pzstd puts one before each frame


def utf16(text, order="le"):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode(f"utf-16-{order}")


FORMS = {
    "UTF-16": utf16,
    "UTF-16, big-endian": lambda text: utf16(text, "be"),
    "UTF-16, cut in a character": lambda text: utf16(text) + b"x",
    "UTF-16 in gzip": lambda text: gzip.compress(utf16(text)),
    "xz in gzip": lambda text: gzip.compress(lzma.compress(text.encode())),
    "pzstd": lambda text: SKIPPABLE + zstandard.compress(text.encode()),
    "padded gzip": lambda text: gzip.compress(text.encode()) + bytes(3000),
    **{name: lambda text, pack=pack: pack(text.encode()) for name, pack in PACKERS.items()},
    **{
        f"joined {name}": lambda text, pack=pack: pack(text.encode()[:500]) + pack(b"") + pack(text.encode()[500:])
        for name, pack in PACKERS.items()
    },
}


def logs(data):
    return preflight_here("logs", "-", "--json", stdin=data)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_has_the_findings_of_the_plain_log(tmp_path, form):
    for text, code in ((HEALTHY, 0), (CRASHED, 1)):
        (tmp_path / "saved").write_bytes(FORMS[form](text))
        assert preflight_here("logs", tmp_path / "saved").code == code
        assert logs(FORMS[form](text)).json["findings"] == logs(text.encode()).json["findings"]


def test_a_real_pipe():
    assert preflight("logs", "-", stdin=zstandard.compress(utf16(CRASHED))).code == 1


def test_a_utf16_log_can_be_followed_as_it_grows(tmp_path):
    path = tmp_path / "engine.log"
    path.write_bytes(codecs.BOM_UTF16_LE + "one\nt".encode("utf-16-le")[:-1])
    with open_log(path) as stream, path.open("ab", buffering=0) as writer:
        assert stream.read(100) == b"one\n"
        writer.write(b"\0" + "wo\n".encode("utf-16-le"))
        assert stream.read(100) == b"two\n"


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("damage", ["cut", "cut in its first bytes", "a damaged second part"])
def test_a_damaged_file_is_refused_although_its_start_is_healthy(name, damage):
    healthy, crash = PACKERS[name](HEALTHY.encode()), PACKERS[name](ILLEGAL.encode())
    data = {
        "cut": healthy + crash[:-12],
        "cut in its first bytes": healthy[:12],
        "a damaged second part": healthy + crash[:2] + b"damage" + crash[8:],
    }[damage]
    result = logs(data)
    assert (result.code, f"is a damaged or incomplete {name} file" in result.err) == (2, True)


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, HEALTHY[:999])
    return file.getvalue()


def tarred(mode):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        member = tarfile.TarInfo("engine.log")
        member.size = len(HEALTHY.encode())
        archive.addfile(member, io.BytesIO(HEALTHY.encode()))
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (zipped("engine.log"), "is a zip archive, not a log; unpack it with `unzip`"),
        (zipped("[Content_Types].xml", "xl/workbook.xml"), "is an Excel workbook, not a log; save the log as plain"),
        (tarred("w"), "is a tar archive, not a log; unpack it with `tar -xf`"),
        (tarred("w:gz"), "is a tar archive"),
        (tarred("w:xz"), "is a tar archive"),
    ],
    ids=["zip", "xlsx", "tar", "tar.gz", "tar.xz"],
)
def test_another_kind_of_file_is_named(data, says):
    result = logs(data)
    assert (result.code, says in " ".join(result.err.split())) == (2, True)


def test_utf_8_appended_to_utf_16_is_refused_and_not_passed_over(tmp_path):
    crash = b"RuntimeError: CUDA error: an illegal memory access was encountered\n"
    (tmp_path / "mixed.log").write_bytes("INFO:     Application startup complete.\r\n".encode("utf-16") + crash)
    result = preflight("logs", tmp_path / "mixed.log")
    assert (result.code, "begins as UTF-16 and goes on as UTF-8" in result.err) == (2, True)

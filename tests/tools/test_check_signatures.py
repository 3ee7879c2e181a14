"""The maintenance command, on a made-up wheel that holds the words of FlashInfer's signatures."""

import runpy
import subprocess
import sys
import zipfile

import pytest

from preflight.knowledge.signatures import shipped
from tests.support.program import ROOT

MESSAGES = [
    f"{text} {signature.pattern}"
    for signature, _ in shipped()
    if signature.source.startswith("flashinfer/")
    for text in signature.contains
]
CODE = "".join(f"log({message!r})\n" for message in MESSAGES)


def check(*releases):
    command = [sys.executable, ROOT / "tools/check_signatures.py", *releases]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def wheel(folder, code, version="0.7.8"):
    path = folder / f"flashinfer_python-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("flashinfer/log.py", code)
    return path


def test_a_message_may_be_split_over_lines(tmp_path):
    done = check(wheel(tmp_path, CODE.replace("Ninja build", "Ninja '\n    f'build")))
    assert (done.returncode, "0 messages reworded" in done.stdout) == (0, True)


def test_a_reworded_message_fails_although_a_comment_keeps_the_words(tmp_path):
    done = check(wheel(tmp_path, CODE.replace("Ninja build failed", "The build failed") + "# Ninja build failed\n"))
    assert (done.returncode, "no message fits 'Ninja build failed'" in done.stdout) == (1, True)


def test_a_release_that_no_signature_covers_is_no_pass(tmp_path):
    done = check(wheel(tmp_path, CODE, version="0.1"))
    assert (done.returncode, "no signature has" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("listed", "complaint"),
    [
        ("CutlassFp8LinearKernel", None),
        ("CutlassFp8LinearKernel, RenamedLinearKernel", "the catalogue lacks RenamedLinearKernel"),
        ("", "no longer lists the kernels"),
    ],
)
def test_vllms_kernels_for_cuda_must_be_in_the_catalogue(capsys, listed, complaint):
    check_kernels = runpy.run_path(str(ROOT / "tools/check_signatures.py"))["check_kernels"]
    code = f"KERNELS = {{PlatformEnum.CUDA: [{listed}], PlatformEnum.ROCM: [OtherLinearKernel]}}"
    assert check_kernels(code, "0.36.0") is (complaint is None)
    assert (complaint or "1 linear kernels checked, 0 unknown") in capsys.readouterr().out


@pytest.mark.parametrize("release", ["vllm", "missing-1.0-py3-none-any.whl"])
def test_bad_usage(release):
    assert check(release).returncode == 2

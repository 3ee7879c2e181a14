"""Made-up GGUF files, written by llama.cpp's own Python package."""

import tracemalloc

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.checkpoint.gguf.header import TYPES
from preflight.checkpoint.reader import read_checkpoint
from preflight.core.errors import InputError
from tests.support.checkpoints import LFS_POINTER, LLAMA, parts, write, write_gguf


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf").read_bytes()


def test_types_agree_with_the_gguf_package():
    known = {int(kind): (kind.name, *sizes) for kind, sizes in gguf.GGML_QUANT_SIZES.items()}
    assert {number: TYPES[number] for number in TYPES if number in known}.items() <= known.items()


def test_types_are_weighed_by_size(tmp_path):
    path = write_gguf(tmp_path / "model.gguf", tokens=20_000)
    checkpoint = read_checkpoint(path)
    assert list(checkpoint.tensor_types.items()) == [("MXFP4", 1088), ("Q8_0", 544), ("F32", 128)]
    assert (checkpoint.formats, checkpoint.moe, checkpoint.gdn, checkpoint.mla) == (("gguf",), True, True, False)
    assert parts(checkpoint) == "attention=gguf/None experts=gguf/None"
    assert (checkpoint.size_bytes, checkpoint.faults) == (path.stat().st_size, ())


def test_a_split_model_is_read_whole_from_any_part(tmp_path):
    write_gguf(tmp_path / "model.gguf", split_max_tensors=1)
    first, second, third = sorted(tmp_path.iterdir())
    for path in (tmp_path, first, third):
        checkpoint = read_checkpoint(path)
        assert (len(checkpoint.tensor_types), checkpoint.faults) == (3, ())
    second.unlink()
    assert [(fault.file, fault.kind) for fault in read_checkpoint(tmp_path).faults] == [(second.name, "missing")]
    assert [fault.kind for fault in read_checkpoint(first.rename(tmp_path / "renamed.gguf")).faults] == ["missing"]


def test_one_of_several_must_be_chosen(tmp_path):
    (tmp_path / "Q8_0").mkdir()
    write_gguf(tmp_path / "model-q4.gguf", "llama")
    write_gguf(tmp_path / "Q8_0/model-q8.gguf", "qwen3")
    with pytest.raises(InputError, match="several GGUF models"):
        read_checkpoint(tmp_path)
    assert read_checkpoint(tmp_path, file="*q8*").model_type == "qwen3"


def test_every_cut_is_a_fault(tmp_path, content):
    path = tmp_path / "model.gguf"
    for length in [*range(0, len(content), 7), len(content) - 1]:
        path.write_bytes(content[:length])
        assert [fault.kind for fault in read_checkpoint(path).faults] == ["truncated"], length
    path.write_text(LFS_POINTER)
    assert [fault.kind for fault in read_checkpoint(path).faults] == ["lfs-pointer"]


def test_a_forks_type_is_accepted(tmp_path, content):
    kind = content.index(b"ffn_up_exps.weight") + len("ffn_up_exps.weight") + 4 + 3 * 8
    (tmp_path / "model.gguf").write_bytes(content[:kind] + (139).to_bytes(4, "little") + content[kind + 4 :])
    checkpoint = read_checkpoint(tmp_path)
    assert (checkpoint.tensor_types["type 139"], checkpoint.faults) == (1088, ())


@given(st.lists(st.tuples(st.integers(4, 800), st.integers(0, 63)), min_size=10, max_size=10))
def test_lying_lengths_cost_no_memory(tmp_path_factory, content, lies):
    path = tmp_path_factory.mktemp("lie") / "model.gguf"
    for place, bits in lies:
        path.write_bytes(content[:place] + (2**bits).to_bytes(8, "little") + content[place + 8 :])
        tracemalloc.start()
        try:
            assert read_checkpoint(path).formats == ("gguf",)
        except InputError as error:
            assert "version" in str(error)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 2**21


def test_a_projector_beside_a_config_is_no_gguf_model(tmp_path):
    assert read_checkpoint(write(tmp_path, LLAMA, {"MMPROJ-F16.gguf": b""})).formats == ("bf16",)

"""The key file in a real container, and as vLLM's own parser reads it. Every key here is made up."""

import json
import os
import shutil

import pytest
import yaml

from tests.support.podman import Podman
from tests.support.recipes import everything_written, made_up_checkpoint, run, script, write_recipe
from tests.support.sglang import installed

pytestmark = pytest.mark.heavy
KEY = "made-up-key-0123456789"
# It stands in for SGLang, and leaves what it was given in /out.
NOTES = 'while [ "$1" != --config ]; do shift; done; cat "$2" > /out/config; echo "$LICENCE" > /out/licence'
CLIENT = """
import os, sys
print(sys.argv, file=open({noted!r}, "a"), flush=True)
os.execv({real!r}, sys.argv)
"""
PARSES = """
import json, sys
from vllm.utils.argparse_utils import FlexibleArgumentParser
parser = FlexibleArgumentParser()
parser.add_argument("words", nargs=2)
parser.add_argument("--config")
parser.add_argument("--api-key", nargs="+")
parser.add_argument("--served-model-name", nargs="+")
for flag in ("--hf-token", "--host", "--port", "--seed"):
    parser.add_argument(flag)
json.dump(vars(parser.parse_args()), open("parsed.json", "w"))
"""


def test_a_container_of_any_user_gets_its_keys_from_no_command_line(tmp_path, tmp_path_factory):
    podman = Podman(tmp_path_factory.mktemp("p"))
    out = tmp_path / "out"
    out.mkdir()
    out.chmod(0o777)
    (out / "own.yaml").write_text("page-size: 16\n")
    engine = {
        "name": "sglang",
        "version": "1.0.1",
        "image": podman.make_image("localhost/shell:1", ["/bin/sh", "/bin/cat"]),
        "runtime": "podman",
        "runtime_args": ["--user", "4711", "-v", f"{out}:/out", "-e", "LICENCE=made-up-licence"],
        "command": ["/bin/sh", "-c", NOTES, "sh"],
        "args": "--api-key ${MY_KEY} --config /out/own.yaml",
    }
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    # `inspect` shows the client's command line and the container's, and both come from these arguments.
    noted = tmp_path / "client.txt"
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin", CLIENT.format(noted=str(noted), real=shutil.which("podman")), "podman")
    env = podman.env | {"MY_KEY": KEY, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    try:
        result = run(write_recipe(tmp_path, model=model, engines=[engine]), env=env)
    finally:
        podman("rmi", "--all", "--force")
    assert yaml.safe_load((out / "config").read_text()) == {"page-size": 16, "api-key": KEY}
    assert (out / "licence").read_text() == "made-up-licence\n"
    assert "keys.yaml" in noted.read_text()
    for text in (noted.read_text(), everything_written(result, tmp_path)):
        assert KEY not in text and "made-up-licence" not in text


@pytest.mark.parametrize(("release", "keys"), [("0.35.0", [KEY, "made_up_2"]), ("0.36.0", ["-made_up-key"])])
def test_vllms_parser_reads_the_keys(tmp_path, release, keys):
    (tmp_path / "parse.py").write_text(PARSES)
    command = [str(installed(f"vllm-{release}") / "bin/python"), str(tmp_path / "parse.py")]
    args = ["--api-key", *keys, "--hf-token=made-up-3", "--seed", "1"]
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    engine = {"name": "vllm", "version": release, "command": command, "args": args}
    run(write_recipe(tmp_path, model=model, engines=[engine]), cwd=tmp_path, timeout=600)
    parsed = json.loads((tmp_path / "parsed.json").read_text())
    assert (parsed["api_key"], parsed["hf_token"], parsed["seed"]) == (keys, "made-up-3", "1")

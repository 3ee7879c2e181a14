"""A made-up vLLM or SGLang whose faults depend on its flags and variables, for `preflight diagnose`."""

import json
import os
import sys
from pathlib import Path

from tests.support.program import ROOT, preflight
from tests.support.recipes import made_up_checkpoint, script, write_recipe

VERSIONS = {"vllm": "0.35.0", "sglang": "1.0.1"}
ILLEGAL_ACCESS = "RuntimeError: CUDA error: an illegal memory access was encountered"
DOZEN = {
    "vllm": "--kv-cache-dtype fp8 --enable-prefix-caching --max-num-seqs 64 --block-size 32 --dtype bfloat16 --seed 1 "
    "--async-scheduling --made-up-switch --stream-interval 2 --attention-backend FLASHINFER",
    "sglang": "--kv-cache-dtype fp8_e4m3 --page-size 64 --max-running-requests 64 --dtype bfloat16 --random-seed 1 "
    "--enable-torch-compile --made-up-switch --stream-interval 2 --attention-backend flashinfer --enable-mixed-chunk",
}
VARIABLES = {"MADE_UP_FAST_PATH": "1", "NCCL_PROTO": "LL"}


def recipe_with(folder, faults, *, name="vllm", args=(), env=None, engine=None, **keys):
    """`faults` is the body of a function of `start`, which runs before the server listens."""
    body = "".join(f"    {line}\n" for line in faults.strip("\n").splitlines())
    source = (
        f"import sys\nsys.path.insert(0, {str(ROOT)!r})\nfrom tests.support.faulty_engine import Start\n"
        f"def faults(start):\n{body}Start({str(folder / 'starts')!r}, {name!r}).serve(faults)\n"
    )
    entry = {"name": name, "version": VERSIONS[name], "command": [script(folder, source)], "args": list(args)}
    keys.setdefault("model", None)
    keys["model"] = keys["model"] or {"id": str(made_up_checkpoint(folder / "model")), "format": "bf16"}
    return write_recipe(folder, engines=[entry | {"env": env or {}} | (engine or {})], **keys)


def dozen(folder, faults, name="vllm", **keys):
    return recipe_with(folder, faults, name=name, args=DOZEN[name].split(), env=VARIABLES, **keys)


def changing_gpus(nvml, cards, number):
    """The start of `faults`: in this start of the engine, the driver begins to report `cards`."""
    nvml.machine(*cards)
    return (
        f"import pathlib, time\nif start.number == {number}:\n"
        f"    new = pathlib.Path({str(nvml.state.with_suffix('.next'))!r})\n"
        f"    new.write_text({nvml.state.read_text()!r})\n    new.replace({str(nvml.state)!r})\n    time.sleep(2)\n"
    )


def diagnose(recipe, *flags, out=None, **options):
    return preflight(
        "diagnose", recipe, "--out", out or recipe.parent / "logs", "--json", *flags, timeout=900, **options
    )


def starts(folder):
    """As the engine itself counted them: each one's process id."""
    return [int(line) for line in (folder / "starts").read_text().split()]


class Start:
    def __init__(self, counter, name):
        with Path(counter).open("a") as file:
            print(os.getpid(), file=file)
        self.number, self.name = len(Path(counter).read_text().split()), name
        self.script = None

    def has(self, *names):
        """Any of these flags, values or variables."""
        return any(name in sys.argv or name in os.environ for name in names)

    def crash(self, words=ILLEGAL_ACCESS):
        print(f'Traceback (most recent call last):\n  File "made_up.py", line 1, in run\n{words}', flush=True)
        os._exit(1)

    def refuse(self, flag):
        print(f"{self.name}: error: unrecognized arguments: {flag}", flush=True)
        os._exit(2)

    def garble(self, when=lambda call: True):
        self.script = lambda call: when(call) and call.say("!" * 100)

    def fail_requests(self, when=lambda call: True):
        self.script = lambda call: when(call) and setattr(call, "refusal", (500, "made-up failure"))

    def serve(self, faults):
        from tests.support.scripted import Scripted

        faults(self)
        Scripted.port, Scripted.version = int(sys.argv[-1]), VERSIONS[self.name]
        server = Scripted(self.script)
        if self.name == "sglang":
            server.RequestHandlerClass = _as_sglang(server.RequestHandlerClass)
        server.serve_forever()


def _as_sglang(handler):
    class Handler(handler):
        def do_GET(self):
            if self.path == "/server_info":
                return self.reply(200, json.dumps({"version": self.server.version}))
            return super().do_GET()

    return Handler

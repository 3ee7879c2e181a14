"""Checks the load test against a server with a known rate, against aiperf, and through a soak.

    python benchmarks/load.py [accuracy] [cpu] [llamacpp] [soak] [--aiperf PATH]

`cpu` and `llamacpp` need aiperf, in an environment of its own. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean, stdev

import psutil

from preflight.checkpoint.hub import snapshots
from preflight.commands.demo.kit import MODEL, MODEL_COMMIT, set_up
from preflight.core.config.slo import Tests
from preflight.core.util.secrets import Redactor
from preflight.engines import ENGINES
from preflight.pipeline.server import Server
from preflight.pipeline.stages.engine import free_ports
from preflight.probes.client.endpoint import Endpoint
from preflight.probes.client.prober import Prober
from preflight.probes.client.requests import Client
from preflight.probes.client.status import wait_until_ready
from preflight.probes.level import Level
from preflight.probes.prompts import calibrate
from preflight.probes.questions import QuestionRunner
from preflight.probes.suite.performance.soak import SoakRun
from preflight.probes.traffic import Traffic
from preflight.report.terminal.progress import Progress

STREAM_RATE = 25_000 / 256  # tokens a second
INPUT_TOKENS, OUTPUT_TOKENS = 256, 256
NAME = "metronome"


@contextmanager
def running(*command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def metronome(*slots):
    server = Path(__file__).with_name("load_server.py")
    with running(sys.executable, server, STREAM_RATE, *slots, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


async def traffic_to(url, lengths):
    endpoint = Endpoint(url, model=NAME)
    prober = Prober(Client(endpoint, Tests()), Server(endpoint), Redactor(), lambda _: None)
    return Traffic(QuestionRunner(prober, 1, None), await calibrate(prober), *lengths, questions=[], stall_s=75)


def run_preflight(url, concurrency, requests, lengths=(INPUT_TOKENS, OUTPUT_TOKENS)):
    """The level's facts, and the CPU seconds that it took with its warm-up."""

    async def measure():
        level = Level(await traffic_to(url, lengths), concurrency, requests)
        await level.run(mix=False)
        return level.facts()

    before = time.process_time()
    return asyncio.run(measure()), time.process_time() - before


def run_aiperf(aiperf, url, concurrency, requests, lengths=(INPUT_TOKENS, OUTPUT_TOKENS), seed=0):
    """aiperf's output rate, and the CPU seconds of all its processes."""
    tokenizer = snapshots.resolve(MODEL, MODEL_COMMIT, offline=True).folder
    with tempfile.TemporaryDirectory() as folder:
        flags = (
            f"--model {NAME} --url {url} --endpoint-type chat --streaming --ui none --no-gpu-telemetry "
            "--no-server-metrics --use-server-token-count --use-legacy-max-tokens "
            f"--extra-inputs ignore_eos:true temperature:0 --isl {lengths[0]} --osl {lengths[1]} --random-seed {seed} "
            f"--concurrency {concurrency} --warmup-request-count {concurrency} --request-count {requests}"
        )
        command = [aiperf, "profile", *flags.split(), "--tokenizer", tokenizer, "--artifact-dir", folder]
        with running(
            *command, cwd=folder, stdout=subprocess.DEVNULL, env=os.environ | {"DO_NOT_TRACK": "1"}
        ) as process:
            seconds = cpu_seconds(process)
        summary = json.loads(Path(folder, "profile_export_aiperf.json").read_text())
    return summary["output_token_throughput"]["avg"], seconds


def cpu_seconds(process):
    """By sampling, since a parent is not charged for children that it never waits for."""
    root, spent = psutil.Process(process.pid), {}
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in (root, *root.children(recursive=True)):
                spent[member.pid] = sum(member.cpu_times()[:2])
        time.sleep(0.2)
    return sum(spent.values())


def books_rate(url, requests):
    """What the server itself saw of the last `requests`."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/books") as response:
        began, ended, tokens = zip(*sorted(json.load(response))[-requests:], strict=True)
    return sum(tokens) / (max(ended) - min(began))


def accuracy(_):
    with metronome() as url:
        for streams, tolerance in ((50, 0.03), (256, 0.05)):
            level, _ = run_preflight(url, streams, 8 * streams)
            nominal, books = streams * STREAM_RATE, books_rate(url, 8 * streams)
            error = level.output_tokens_per_s / nominal - 1
            print(
                f"{streams} streams: set to {nominal:.0f}, by the server's count {books:.0f}, "
                f"measured {level.output_tokens_per_s:.0f} tokens/s ({error:+.1%}); "
                f"TTFT {level.ttft_ms.mean} ms, TPOT {level.tpot_ms.mean} ms; {level.client}"
            )
            yield level.valid and abs(error) <= tolerance


def cpu(options):
    """The difference between a long and a short run, so that aiperf's start does not count against it."""
    streams, short, long = 50, 50, 550
    tokens = (long - short) * OUTPUT_TOKENS
    with metronome() as url:
        own = run_preflight(url, streams, long)[1] - run_preflight(url, streams, short)[1]
        (rate, more), (_, less) = (run_aiperf(options.aiperf, url, streams, requests) for requests in (long, short))
    print(
        f"CPU a token: Preflight {own / tokens * 1e6:.0f} us, aiperf {(more - less) / tokens * 1e6:.0f} us "
        f"(ratio {own / (more - less):.2f}); aiperf measured {rate:.0f} tokens/s"
    )
    yield own <= (more - less) / 2


def llamacpp(options):
    """In turns, with aiperf's prompts shortened by the chat template's length, which it does not count."""
    kit, port, template = set_up(Progress()), free_ports(1)[0], 30
    url, rates = f"http://127.0.0.1:{port}", []
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 2 --ctx-size 1024"
    with running(kit.server, "--model", kit.model, *flags.split(), stderr=subprocess.DEVNULL) as process:
        wait_until_ready(Endpoint(url), ENGINES["llamacpp"], lambda: process.poll() is None)
        for turn in range(options.turns):
            own = run_preflight(url, 2, 6, (64, 64))[0].output_tokens_per_s
            rates.append((own, run_aiperf(options.aiperf, url, 2, 6, (64 - template, 64), seed=turn)[0]))
    own, other = zip(*rates, strict=True)
    for name, values in (("Preflight", own), ("aiperf", other)):
        print(f"llama.cpp by {name}: {fmean(values):.1f} +- {stdev(values):.1f} tokens/s")
    yield abs(fmean(own) - fmean(other)) <= 2 * max(stdev(own), stdev(other))


def soak(options):
    sizes = []

    async def keep_up(url):
        traffic = await traffic_to(url, (INPUT_TOKENS, 64))
        soaking = SoakRun(
            traffic, 50, options.soak_s, lambda _: sizes.append(psutil.Process().memory_info().rss / 2**20)
        )
        await soaking.run()
        return soaking.facts()

    with metronome() as url:
        facts = asyncio.run(keep_up(url))
    print(
        f"soak: {facts.requests} requests, drift {facts.drift_percent}%, MiB by window: {[round(s, 1) for s in sizes]}"
    )
    yield not facts.failed and sizes[-1] <= sizes[0] * 1.05


def main():
    parts = {part.__name__: part for part in (accuracy, cpu, llamacpp, soak)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--aiperf", default="aiperf")
    parser.add_argument("--turns", type=int, default=4)
    parser.add_argument("--soak-s", type=float, default=180)
    options = parser.parse_args()
    met = [met for name in options.parts for met in parts[name](options)]
    print(f"{sum(met)} of {len(met)} targets met; load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

"""`preflight report --bundle`. Every name and address here is made up, and none is ever contacted."""

import json
import re
import shutil
import subprocess
import tarfile

import pytest

from preflight.core.findings import Status
from preflight.knowledge.catalogue import finding
from preflight.report.store.anonymizer import Anonymizer
from preflight.report.store.saved import read_runs
from tests.support.handover import needed, rejected_run, save, serial_of, server_run, uuid_of
from tests.support.inprocess import preflight_here

HOST = "rack7-gpu03"
LOG = f"""\
\x1b[36m{HOST}:71:71 [0] NCCL INFO Bootstrap: Using eth0:192.0.2.17<0> eth1:fe80::5054:ff:fe12:3456%eth1<0>
c0ffee123456:71:71 [0] NCCL INFO on {HOST.upper()}.corp.example, hwaddr 52:54:00:12:34:56, asked by ops@acme.example
loading /home/grace/models/m and /scratch/grace/x\r50%\r{HOST} tcp://[2001:db8::7]:29500 tcp://peer.acme.example:1
card {uuid_of(HOST, 2)} {uuid_of(HOST, 3)[4:].upper()} GPU-9d9d9d9d-aaaa-bbbb-cccc-dddddddddddd sn{serial_of(HOST, 1)}
Serial Number : XK42Z900, 'text\\n{HOST}', --api-key=sk-made-up-1234
moe | 48 | MarlinExperts [w=nvfp4, a=none]
for Made-up Ltd, order 4711
  host      : borealis
"""
RECIPE = f"gpus: {{devices: [{uuid_of(HOST, 2)[:12]}]}}\nengines:\n- image: docker.zeta.example:5000/vllm:v1\n"
DATA = {"filter": "data"} if hasattr(tarfile, "data_filter") else {}
PRIVATE = [
    *(HOST, "c0ffee123456", "192.0.2.17", "fe80::", "2001:db8", "52:54:00", "grace", "acme", "corp.example", "zeta"),
    "borealis",
    *("XK42Z900", "9d9d9d9d", "sk-made-up", "Made-up Ltd", "secret notes", serial_of(HOST, 99), "proxy.omega"),
    *(private for index in range(8) for private in (serial_of(HOST, index), uuid_of(HOST, index)[4:12])),
]


def unpacked(archive):
    shutil.unpack_archive(archive, archive.parent / "unpacked", **({} if archive.suffix == ".zip" else DATA))
    return archive.parent / "unpacked/preflight-bundle"


@pytest.mark.parametrize("name", ["bug.tar.gz", "bug.zip"])
def test_no_file_of_a_bundle_names_the_machine_and_its_checksums_hold(tmp_path, name):
    run = rejected_run(HOST)
    launch = run.facts.launch.model_copy(update={"inherited": {"no_proxy": "proxy.omega.example"}})
    quoting = finding("nccl-error", Status.FAIL, LOG)
    facts = run.facts.model_copy(update={"launch": launch})
    folder = tmp_path / HOST
    (folder / "replica-2").mkdir(parents=True)
    (folder / "replica-2/engine.log").write_text(LOG)
    save(folder, run.model_copy(update={"findings": (*run.findings, quoting), "facts": facts}), LOG, RECIPE)
    (folder / "notes.txt").write_text("secret notes")

    assert preflight_here("report", folder, "--bundle", "--out", tmp_path / name).code == 1

    bundle = unpacked(tmp_path / name)
    files = {str(path.relative_to(bundle)): path.read_bytes().decode() for path in bundle.rglob("*") if path.is_file()}
    assert set(files) == {
        *("report.json", "report.html", "junit.xml", "SHA256SUMS", "engine.log", "recipe.yaml", "replica-2/engine.log")
    }
    assert [(file, each) for file, text in files.items() for each in PRIVATE if each.lower() in text.lower()] == []
    subprocess.run([needed("sha256sum"), "--strict", "-c", "SHA256SUMS"], cwd=bundle, check=True, capture_output=True)
    assert files["engine.log"].split("\n")[5] == "moe | 48 | MarlinExperts [w=nvfp4, a=none]"
    assert "a copy for a bug report" in files["report.html"]
    (copy,) = read_runs(bundle)
    assert (copy.verdict, copy.facts.load, copy.facts.stack) == (run.verdict, run.facts.load, run.facts.stack)
    uuids = [gpu.uuid for gpu in copy.facts.gpus]
    assert len(set(uuids)) == 8
    assert [card.uuid for card in copy.facts.telemetry.cards] == uuids
    assert f"[{uuids[2]}]" in files["recipe.yaml"]


@pytest.mark.parametrize("host", ["pass", "finished", "vllm", "a", "facts"])
def test_a_host_named_like_one_of_our_words_spoils_nothing(tmp_path, host):
    folder = save(tmp_path / "run", server_run(host))
    assert preflight_here("report", folder, "--bundle", "--out", tmp_path / "b.zip").code == 0
    (copy,) = read_runs(unpacked(tmp_path / "b.zip"))
    assert (copy.machine, copy.facts.host.system.hostname) == ("host-1", "host-1")


def test_fresh_checksums_do_not_hide_that_the_old_ones_failed(tmp_path):
    folder = save(tmp_path / "run", server_run())
    (folder / "engine.log").write_text("edited")
    assert preflight_here("report", folder, "--bundle", "--out", tmp_path / "b.zip").code == 3
    assert read_runs(unpacked(tmp_path / "b.zip"))[0].verdict.value == "incomplete"


def test_a_report_cannot_send_the_bundle_to_other_files(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/engine.log").write_text("secret notes")
    (tmp_path / "copy.json").write_text(json.dumps(server_run(folder=str(tmp_path / "private")).as_json()))
    assert preflight_here("report", tmp_path / "copy.json", "--bundle", "--out", tmp_path / "b.zip").code == 0
    assert not (unpacked(tmp_path / "b.zip") / "engine.log").exists()


@pytest.mark.parametrize(
    "line",
    [
        "12.23.146.174 I srv load: 0.00.026.942",
        "[rank13]: Traceback (most recent call last):",
        "(Worker_TP0 pid=7) ERROR 01-02 07:00:00 [a.py:1] RuntimeError: Traceback (most recent call last):",
        "nvidia-cublas-cu12==12.8.4.1, driver 595.91.07, VBIOS 98.02.52.00.02",
        "c10::Error at 10:15:30 on 0000:c1:00.0, see https://docs.nvidia.com/cuda",
        "http://127.0.0.1:8000 http://0.0.0.0:8000 http://localhost:1 http://vllm:8000 vllm/vllm@sha256:ab12",
    ],
)
def test_what_only_looks_private_stays(line):
    anonymizer = Anonymizer()
    anonymizer.learn(line)
    assert anonymizer.text(line) == line


ENGINES_LINE = "(APIServer pid=7) INFO 01-02 07:00:00 [api_server.py:1] Using marlin for the quantized model"


@pytest.mark.parametrize(
    "line",
    [
        "Jan 02 07:00:00 zephyr acme-llm[812]: {}",
        "janv. 02 07:00:00 zephyr.acme.example vllm[812]: {}",
        "<14>Jan  2 07:00:00 zephyr acme: {}",
        "<14>1 2027-01-02T07:00:00Z zephyr acme 812 - - {}",
        "2027-01-02T07:00:00+0100 zephyr python3[812]: {}",
        "2027-01-02T07:00:00.123456+01:00 zephyr kernel: NVRM: Xid 79",
        "2027-01-02T07:00:00.123456+01:00 zephyr acme: {}",
        "Sat 2027-01-02 07:00:00 UTC zephyr acme.service[812]: {}",
        "[  812.123456] zephyr vllm[812]: {}",
        "1798873200.123456 zephyr vllm[812]: {}",
        "[pod/zephyr-0/acme] {}",
        "zephyr-7d9f8b6c5-x2k4p acme {}",
        "zephyr-0 acme 2027-01-02T07:00:00.123456789Z {}",
        "acme-prod/zephyr-0:main {}",
        "+ zephyr-0 \u203a acme",
        "Back-off restarting zephyr-7d9f8b6c5-x2k4p",
        "\x1b[36mzephyr-llm-1  |\x1b[0m {}",
        "acme_llm.1.k2j3h4@zephyr    | {}",
        "zephyr-1 exited with code 137",
        "Attaching to acme-1, zephyr-1",
        "zephyr: {}",
        "ZEPHYR01: {}",
        "0: zephyr: {}",
        "[zephyr:0] {}",
        "[zephyr-0] [acme] {}",
        "zephyr [rank0]: {}",
        "zephyr-0\tacme\t{}",
        '2027-01-02T07:00:00Z {{pod="zephyr-0", namespace="acme"}} {}',
        "acme@zephyr:~/models$ vllm serve",
        "[root@zephyr ~]# vllm serve",
        "Linux zephyr 6.8.0-1-generic #1 SMP x86_64",
        "zephyr:71:93 NCCL CALL ncclGroupStart()",
        "(RayWorkerWrapper pid=91, ip=zephyr) {}",
        "srun: error: zephyr[01-04]: tasks 0-3: Killed",
        "slurmstepd-acme: error: *** JOB 17 ON zephyr CANCELLED AT 2027-01-02T07:00:00 ***",
        "[2027-01-02 07:00:00] zephyr:71:93 [0] init.cc:12 (initTransportsRank) NCCL WARN Cuda failure",
        "[zephyr:04711] *** Process received signal ***",
        "acme-1  |   host      : zephyr",
        "[rank0]:W0102 07:00:00 The node 'zephyr_71_0' has failed to send a keep-alive heartbeat",
        '{{"log":"acme-1  | {}\\n","stream":"stdout","attrs":{{"io.kubernetes.pod.name":"zephyr"}}}}',
        '{{"log":"done\\nzephyr:71:93 [0] NCCL INFO Init\\n","stream":"stdout"}}',
        '{{"MESSAGE":"{}","_HOSTNAME":"zephyr","_SYSTEMD_UNIT":"acme.service","CONTAINER_NAME":"acme"}}',
    ],
)
def test_no_name_in_a_logs_prefix_survives(tmp_path, line):
    line = line.format(ENGINES_LINE)
    run = server_run(HOST, finding("nccl-error", Status.WARN, line))
    folder = save(tmp_path / "run", run, f"{line}\n{ENGINES_LINE}\n")
    assert preflight_here("report", folder, "--bundle", "--out", tmp_path / "b.zip").code == 0
    files = {path.name: path.read_text() for path in unpacked(tmp_path / "b.zip").iterdir()}
    assert [name for name, text in files.items() if re.search("(?i)zephyr|acme", text)] == []
    assert files["engine.log"].count(ENGINES_LINE) == 1 + (ENGINES_LINE in line)


def test_the_address_that_the_engine_listened_on_is_replaced(tmp_path):
    run = server_run(HOST, facts={"log": {"settings": {"host": "zephyr"}}})
    preflight_here("report", save(tmp_path / "run", run, "bound to zephyr\n"), "--bundle", "--out", tmp_path / "b.zip")
    assert [path.name for path in unpacked(tmp_path / "b.zip").iterdir() if "zephyr" in path.read_text()] == []


def test_a_service_that_only_a_finding_names_is_replaced(tmp_path):
    message = "it failed (zephyr-0/acme, made/up, the latest start, from line 3)"
    folder = save(tmp_path / "run", server_run(HOST, finding("nccl-error", Status.WARN, message)))
    preflight_here("report", folder, "--bundle", "--out", tmp_path / "b.zip")
    assert not re.search("zephyr|acme", (unpacked(tmp_path / "b.zip") / "report.json").read_text())


def test_a_service_named_like_a_kernel_is_replaced_only_in_the_prefix(tmp_path):
    log = f"marlin  | {ENGINES_LINE}\nvllm-0  | /opt/vllm-0.35.0\n"
    preflight_here("report", save(tmp_path / "run", server_run(), log), "--bundle", "--out", tmp_path / "b.zip")
    copy = (unpacked(tmp_path / "b.zip") / "engine.log").read_text()
    assert re.sub(r"host-\d", "host", copy) == f"host  | {ENGINES_LINE}\nhost  | /opt/vllm-0.35.0\n"

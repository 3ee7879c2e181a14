"""What ties a server that we did not start, and its log, to the recipe. The commits are made up."""

from pathlib import Path

import pytest

from preflight.checks.log.origin import check_log_origin
from preflight.checks.serving.identity import check_served_model
from preflight.core.config.job import Job
from preflight.core.facts.log import LogFacts, Start
from preflight.core.facts.serving import Identity, LogTail

COMMIT = "a" * 40
CACHED = "/hub/models--org--model/snapshots/"


@pytest.mark.parametrize(
    ("path", "revision", "status"),
    [
        ("org/model", "main", "pass"),
        ("/srv/Model/", "main", "pass"),
        (CACHED + COMMIT, "main", "pass"),
        ("other/model", "main", "fail"),
        (CACHED.replace("org", "other") + COMMIT, "main", "fail"),
        (CACHED + "b" * 40, COMMIT, "fail"),
        (CACHED + "b" * 40, "main", "unknown"),
        ("/models/another", "main", "unknown"),
        ("models/prod", "main", "unknown"),
        (None, "main", "warn"),
    ],
)
def test_the_served_model(path, revision, status):
    model = {"id": "org/model", "revision": revision, "format": "bf16"}
    job = Job(name="box", source=Path(), model=model, gpus=None, engine={"name": "vllm", "version": "0.35.0"})
    found = check_served_model(job, Identity(model_path=path, served_names=["prod"]), COMMIT, None)
    assert (found.status.value, found.blocks) == (status, status in ("fail", "unknown"))


@pytest.mark.parametrize(
    ("version", "model", "doubts"),
    [("0.35.0", CACHED + COMMIT, 0), (None, None, 0), ("0.19.0", "org/model", 1), ("0.35.0", "org/another", 1)],
)
def test_a_log_of_another_server_is_not_taken_as_proof(version, model, doubts):
    log = LogFacts(version=version, settings={"model": model} if model else {})
    identity = Identity(version="0.35.0+cu129", model_path="org/model")
    origin = check_log_origin([Start(log)], identity, LogTail(gained=True, tied=True))
    assert origin.finding.blocks == bool(doubts)

"""Predicts from an engine's files, and from what is known of its release, whether it can run on a GPU and driver."""

from preflight.checks.software.coverage import check_coverage
from preflight.checks.software.deployment import Deployment
from preflight.checks.software.native import check_native
from preflight.checks.software.scheduling import check_scheduling
from preflight.checks.software.stack import check_stack
from preflight.checks.software.toolchain import check_toolchain
from preflight.core.facts.software import Software
from preflight.core.findings import Finding

__all__ = ["Deployment", "check_software"]


def check_software(software: Software, deployment: Deployment) -> list[Finding]:
    return [
        *check_coverage(software, deployment),
        *check_toolchain(software, deployment),
        *check_stack(software, deployment),
        *check_native(software, deployment),
        *check_scheduling(software, deployment),
    ]

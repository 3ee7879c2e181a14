"""The report of `preflight host`. Saved, it is the snapshot that `plan --host` reads."""

from preflight.core.report import Report


class Snapshot(Report):
    harness: str  # Preflight's version
    taken: str  # UTC

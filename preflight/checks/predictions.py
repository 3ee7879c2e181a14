"""The status of a failure that is predicted, not observed."""

from preflight.core.config.recipe import EngineEntry
from preflight.core.findings import Finding, Status


def predicted_failure(planning: bool) -> Status:
    """A predicted failure rejects a `plan`. In `run` it only warns, since starting the engine will show the truth."""
    return Status.FAIL if planning else Status.WARN


def unless_version_assumed(found: Finding, entry: EngineEntry, *, planning: bool) -> Finding:
    """For a failure that follows from the engine's version. A guessed version can neither reject nor clear a recipe."""
    if found.status is not Status.FAIL or not entry.version_assumed:
        return found
    name_it = "name your version with --engine-version, or set `version` and remove `version_assumed` in the recipe"
    return found.model_copy(
        update={
            "status": Status.UNKNOWN if planning else Status.WARN,
            "required": planning,
            "message": f"{found.message}; that version is only assumed",
            "fix": f"{name_it}; for {entry.version}, {found.fix}",
        }
    )

"""Reports as JSON."""

import json
from datetime import datetime, timezone
from typing import Any


def to_json(document: Any) -> str:
    """ASCII only, so that no character of a log can act on a terminal."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def utc_text(moment: datetime | None = None) -> str:
    """A time in UTC, or else the present, as a report states it."""
    return (moment or datetime.now(timezone.utc)).strftime("%Y-%m-%dT%H:%M:%SZ")

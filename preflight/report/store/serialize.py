"""Reports as JSON."""

import json
from datetime import datetime, timezone
from typing import Any


def to_json(document: Any) -> str:
    """ASCII only, so that a log's control characters cannot affect a terminal."""
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def utc_text(moment: datetime | None = None) -> str:
    """A UTC time, by default the current one, in the format of reports."""
    return (moment or datetime.now(timezone.utc)).strftime("%Y-%m-%dT%H:%M:%SZ")

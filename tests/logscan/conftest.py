import pytest

from tests.support.loglines import scan_log


@pytest.fixture
def scan(tmp_path):
    """Scans the given lines, or bytes, as a file."""

    def run(*lines, **options):
        path = tmp_path / "engine.log"
        path.write_bytes(
            lines[0] if lines and isinstance(lines[0], bytes) else "".join(f"{x}\n" for x in lines).encode()
        )
        return scan_log(path, **options)

    return run

"""Resolves a revision to a commit and its files. Proxies, tokens and the cache come from the hub's usual variables."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from preflight.checkpoint.hub.retry import is_transient_status, retried
from preflight.core.errors import Unavailable
from preflight.core.util.text import excerpt

API_TIMEOUT_S = 20
RETRY_TIMEOUT_WITH_CACHE_S = 3  # shorter than usual, since the cache can answer instead


@dataclass(frozen=True)
class Snapshot:
    """One commit of a model. `folder` holds the files that have been downloaded."""

    repo: str
    commit: str
    folder: Path
    files: dict[str, int]  # every file's size
    offline: bool = False  # only the cache was asked
    git_ids: dict[str, str] = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)  # of the files in Git LFS

    def missing(self, names: Iterable[str]) -> list[str]:
        """A file of the wrong size, as after an interrupted copy, counts as missing."""
        paths = {name: self.folder / name for name in names}
        return [
            name for name, path in paths.items() if not path.exists() or path.stat().st_size != self.files.get(name)
        ]


def cache_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).resolve()


def resolve(repo: str, revision: str = "main", *, offline: bool = False) -> Snapshot:
    """Asks the hub, once, which commit `revision` is. Where the hub cannot be reached, the cache answers."""
    from httpx2 import ConnectError, ConnectTimeout, ProxyError
    from huggingface_hub import constants

    if offline or constants.HF_HUB_OFFLINE:
        return _cached(repo, revision, "the run is offline")
    no_network = (ConnectError, ConnectTimeout, ProxyError)  # waiting would only slow a machine that has none
    try:
        with hub_errors(repo):
            timeout_s = RETRY_TIMEOUT_WITH_CACHE_S if _cached_commit(repo, revision) else None
            return retried(lambda: _listed(repo, revision), timeout_s=timeout_s, final=no_network)
    except _Unreachable as error:
        return _cached(repo, revision, str(error))


class _Unreachable(Unavailable):
    pass


@contextmanager
def hub_errors(repo: str) -> Iterator[None]:
    """Turns the hub client's exceptions into Unavailable, with a message for the user."""
    from httpx2 import HTTPError, InvalidURL
    from huggingface_hub import constants, errors, get_session

    constants.HF_HUB_DISABLE_TELEMETRY = True
    page = f"{constants.ENDPOINT}/{repo}"
    try:
        get_session().timeout = API_TIMEOUT_S
        yield
    except errors.GatedRepoError:
        fix = f"accept the licence at {page}, then set HF_TOKEN to a token of that account"
        raise Unavailable("download", f"{repo} is gated, and the hub refuses this account: {fix}", fix) from None
    except errors.RevisionNotFoundError:
        fix = f"correct model.revision; {page} lists the branches and commits"
        raise Unavailable("download", f"{repo} has no such revision", fix) from None
    except errors.RepositoryNotFoundError:
        fix = "correct the id, start a path with ./, or set HF_TOKEN if the model is private"
        raise Unavailable("download", f"{repo} is neither a path here nor a model that the hub shows", fix) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        kind = _Unreachable if is_transient_status(status) else Unavailable
        raise kind("download", f"the hub answered HTTP {status} for {repo}") from None
    except (HTTPError, InvalidURL, ConnectionError, json.JSONDecodeError) as error:
        raise _Unreachable("download", f"the hub cannot be reached ({excerpt(str(error), 160)})") from None
    except (OSError, ValueError, ImportError) as error:  # ImportError: a SOCKS proxy without socksio
        raise Unavailable("download", f"cannot download {repo}: {excerpt(str(error))}") from None


def _repo_folder(repo: str) -> Path:
    return cache_folder() / f"models--{repo.replace('/', '--')}"


def _listing_file(repo: str, commit: str) -> Path:
    """Kept inside the model's cache folder, so that it travels with a copy to an offline server."""
    return _repo_folder(repo) / "preflight" / f"{commit}.json"


def _listed(repo: str, revision: str) -> Snapshot:
    from huggingface_hub import HfApi, RepoFile

    api = HfApi()
    commit = str(api.model_info(repo, revision=revision, timeout=API_TIMEOUT_S).sha)
    entries = [item for item in api.list_repo_tree(repo, revision=commit, recursive=True) if isinstance(item, RepoFile)]
    sha256 = {entry.path: entry.lfs.sha256 for entry in entries if entry.lfs}
    git_ids = {entry.path: entry.blob_id for entry in entries}
    # All of these become paths in the cache.
    if not all(re.fullmatch("[0-9a-f]{40,64}", name) for name in (commit, *sha256.values(), *git_ids.values())) or any(
        name.startswith("/") or ".." in Path(name).parts for name in git_ids
    ):
        raise Unavailable("download", f"the hub's list of the files of {repo} is malformed")
    files = {entry.path: entry.size for entry in entries}
    with suppress(OSError):  # a read-only cache can still be used
        _write(_listing_file(repo, commit), json.dumps(files))
    return Snapshot(repo, commit, _repo_folder(repo) / "snapshots" / commit, files, False, git_ids, sha256)


def remember(snapshot: Snapshot, revision: str) -> None:
    """Records the commit as what `revision` means offline.

    Only a finished download may do so: otherwise a `plan` would point a working cache at a commit without weights.
    """
    if not snapshot.offline and revision != snapshot.commit:
        with suppress(OSError):
            _write(_repo_folder(snapshot.repo) / "refs" / revision, snapshot.commit)


def _write(path: Path, text: str) -> None:
    if not path.is_file() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def _cached_commit(repo: str, revision: str) -> str | None:
    ref = _repo_folder(repo) / "refs" / revision
    commit = ref.read_text().strip() if ref.is_file() else revision
    return commit if commit and (_repo_folder(repo) / "snapshots" / commit).is_dir() else None


def _cached(repo: str, revision: str, why: str) -> Snapshot:
    if not (commit := _cached_commit(repo, revision)):
        raise Unavailable("download", f"{repo} at {revision} is not in the cache, and {why}")
    folder = _repo_folder(repo) / "snapshots" / commit
    try:
        files = json.loads(_listing_file(repo, commit).read_bytes())
    except (OSError, ValueError):  # another program filled the cache
        files = {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    return Snapshot(repo, commit, folder, files, offline=True)

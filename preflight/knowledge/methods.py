"""The quantization methods that each engine loads."""

from fnmatch import fnmatchcase
from functools import cache

from preflight.core.matrix import MatrixName, Several, Version, matrix_name
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.core.release import is_within, release_of
from preflight.knowledge import data


class Loaded(Document):
    names: Several[MatrixName]  # `*` matches any text
    since: Version | None = None
    before: Version | None = None
    needs: str | None = None  # a flag, without which the engine refuses these


class Methods(Document):
    source: str
    loads: tuple[Loaded, ...]
    gguf_only: bool = False  # it loads no other file, not even unquantized weights
    flags: tuple[str, ...] = ()  # the spellings of the flag that names a method
    certain: bool = True  # False where an installation may load more than the list has
    ignores_sidecar_cache: bool = False  # hf_quant_config.json sets no cache format beside a config.json that quantizes

    def entry(self, method: str, version: str) -> Loaded | None:
        """None if this version does not load the method."""
        release = release_of(version) or ()
        current = (entry for entry in self.loads if is_within(release, entry.since, entry.before))
        wanted = matrix_name(method)
        return next((entry for entry in current if any(fnmatchcase(wanted, name) for name in entry.names)), None)


@cache
def methods_of(engine: EngineName) -> Methods:
    return Methods.model_validate(data.load(f"engines/{engine}/methods.yaml"))

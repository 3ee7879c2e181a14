"""The quantization methods that each engine loads."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from preflight.core.facts.matrix import MatrixName, Several, Version, matrix_name
from preflight.core.model import Document
from preflight.core.util.release import is_within, release_of
from preflight.knowledge.data import EngineFile


class Loaded(Document):
    names: Several[MatrixName]  # `*` matches any text
    since: Version | None = None
    before: Version | None = None
    needs: str | None = None  # a flag, without which the engine refuses these


class Pairing(Document):
    """The values of the engine's flag that go with one method of a checkpoint, beside that method's own name."""

    checkpoint: MatrixName  # or `unquantized`
    takes: Several[MatrixName] = ("*",)
    refuses: Several[MatrixName] = ()
    except_models: Several[MatrixName] = ()  # model types for which the engine overrules the flag


class EngineMethods(EngineFile):
    file = "methods.yaml"
    source: str
    loads: tuple[Loaded, ...]
    gguf_only: bool = False  # it loads no other file, not even unquantized weights
    flags: tuple[str, ...] = ()  # the spellings of the flag that names a method
    pairings: tuple[Pairing, ...] = ()  # with any other checkpoint, the engine may overrule the flag
    pairings_since: Version | None = None
    certain: bool = True  # False where an installation may load more than the list has
    ignores_sidecar_cache: bool = False  # hf_quant_config.json sets no cache format beside a config.json that quantizes

    def entry(self, method: str, version: str) -> Loaded | None:
        """None if this version does not load the method."""
        release = release_of(version) or ()
        current = (entry for entry in self.loads if is_within(release, entry.since, entry.before))
        return next((entry for entry in current if _is_among(method, entry.names)), None)

    def conflict(self, asked: str, method: str, model_type: str | None, version: str) -> bool:
        """Whether this version refuses the flag's value `asked` on a checkpoint of that method."""
        if _is_among(asked, [matrix_name(method)]) or not is_within(
            release_of(version) or (), self.pairings_since, None
        ):
            return False
        return any(
            _is_among(asked, pairing.refuses) or not _is_among(asked, pairing.takes)
            for pairing in self.pairings
            if _is_among(method, [pairing.checkpoint]) and not _is_among(model_type or "", pairing.except_models)
        )


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(matrix_name(name), pattern) for pattern in patterns)

"""What Preflight must know of an engine to start it and to ask who it is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from packaging.version import InvalidVersion, Version

from preflight.core.facts.serving import Identity
from preflight.core.names import EngineName, Format
from preflight.core.util.args import canonical, flags, has_flag


@dataclass(frozen=True)
class Target:
    """What to serve, and where."""

    model_path: str
    model_name: str
    host: str
    port: int
    gpu_count: int  # 0 for a run on the CPU


class Shards(NamedTuple):
    """Among how many GPUs tensor parallelism splits each kind of layer."""

    attention: int = 1
    dense: int = 1
    experts: int = 1


class Engine(ABC):
    name: ClassVar[EngineName]
    title: ClassVar[str]
    executable: ClassVar[str]
    image_executable: ClassVar[str | None] = None  # where the upstream image does not have it on PATH
    conda_package: ClassVar[str | None] = None  # set where builds lose their version
    reads_gguf_only: ClassVar[bool] = False
    environment: ClassVar[Mapping[str, str]] = {}  # telemetry off, loopback only, kernel choices logged
    has_pytorch: ClassVar[bool] = True
    nccl_defaults: ClassVar[Mapping[str, str]] = {}  # what it sets for NCCL by itself, unless told otherwise
    api_key_variable: ClassVar[str | None] = None
    # Flags whose values are handed over in a file, where `ps` cannot see them: the YAML of `--config`, unless
    # `key_list_flag` names a file with a key on each line.
    key_flags: ClassVar[tuple[str, ...]] = ()
    key_list_flag: ClassVar[str | None] = None
    model_flags: ClassVar[tuple[str, ...]] = ()  # they would load a checkpoint other than the one that was checked
    address_flags: ClassVar[tuple[str, ...]] = ("--host", "--port")
    # Each kind of parallelism that takes GPUs of its own, with its flags. The first flag is the one that we write.
    parallel_flags: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    expert_parallel_flag: ClassVar[str] = ""  # keeps each expert whole on one GPU
    experts_span_replicas: ClassVar[bool] = False  # the data-parallel ranks share one copy of the experts
    shards_verified: ClassVar[bool] = True  # `shards` follows the engine's own source
    ready_paths: ClassVar[tuple[str, ...]] = ("/health",)  # the first that exists answers 200 once it is ready
    identity_paths: ClassVar[tuple[str, ...]] = ("/version",)
    variable_prefixes: ClassVar[tuple[str, ...]] = ()  # of the environment variables that it reads
    # The version in an image's tag, such as v0.35.0-cu129 or 1.2.0rc4.post1.
    tag_version: ClassVar[str] = r"^v?([0-9]+\.[0-9]+\.[0-9]+(?:\.?(?:a|b|rc|post|dev)[0-9]+)*)(?:$|[-_])"
    # Why a rehearsal leaves out each of these flags. None for an engine without a `rehearsal.py`.
    unrehearsed_flags: ClassVar[Mapping[str, tuple[str, ...]] | None] = None
    stand_in_lines: ClassVar[tuple[str, ...]] = ()  # words of the harmless messages that only a rehearsal causes
    # How users start it themselves, for `init` to read their commands.
    needs_serve: ClassVar[bool] = False  # the executable is a server only with the subcommand `serve`
    other_subcommands: ClassVar[tuple[str, ...]] = ()  # these start something other than one server for one model
    module: ClassVar[str | None] = None  # `python -m` starts the server from it
    replaces_module: ClassVar[bool] = False  # a recipe must use the executable instead of `module`
    launcher: ClassVar[str | None] = None  # its own wrapper, which runs the rest of the command line
    server_image: ClassVar[str | None] = None  # part of the name of the upstream image whose entrypoint is the server
    python_package: ClassVar[str | None] = None
    flag_variables: ClassVar[Mapping[str, str]] = {}  # variables that stand for the model's or the address's flags
    model_is_positional: ClassVar[bool] = False
    download_flags: ClassVar[tuple[str, ...]] = ()  # these fetch the model from somewhere other than the hub
    modelscope_variable: ClassVar[str | None] = None  # makes it fetch from ModelScope
    node_count_flags: ClassVar[tuple[str, ...]] = ("--nnodes",)
    # Flags and variables with which it may use another number of GPUs than `parallel_sizes` or `gpus_used` says.
    other_gpu_settings: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _leading_arguments(self, command: Sequence[str], args: Sequence[str], target: Target) -> list[str]:
        """The subcommand, the model, and the defaults that `args` does not replace."""

    def command_line(self, command: Sequence[str], args: Sequence[str], target: Target) -> list[str]:
        leading = self._leading_arguments(command, args, target)
        if self.parallel_flags and target.gpu_count and not self.parallel_sizes(args):
            leading += [self.parallel_flags["tensor"][0], str(target.gpu_count)]
        # The address comes last, so that it also beats an abbreviated flag or a config file.
        return [*command, *leading, *args, "--host", target.host, "--port", str(target.port)]

    def args_within(self, args: Sequence[str]) -> slice:
        """Where `command_line` puts `args`."""
        return slice(-len(args) - 4, -4)

    def parallel_sizes(self, args: Sequence[str]) -> dict[str, int]:
        """The sizes that `args` sets, by kind. Raises ValueError for one that is not a number."""
        sizes = {}
        for flag, values in flags(args):
            for kind, names in self.parallel_flags.items():
                if any(_spells(flag, canonical(name)) for name in names):
                    if not values or not values[0].isdecimal() or not int(values[0]):
                        raise ValueError(f"{flag} needs a whole number above 0")
                    sizes[kind] = int(values[0])
        return sizes

    def effective_sizes(self, args: Sequence[str], gpu_count: int) -> dict[str, int]:
        """The sizes that `command_line` starts the engine with. There is always one for `tensor` and for `data`."""
        spread = {"tensor": gpu_count} if self.parallel_flags and gpu_count else {}
        return {"tensor": 1, "data": 1} | (self.parallel_sizes(args) or spread)

    def gpus_used(self, args: Sequence[str]) -> int | None:
        """For an engine without `parallel_flags`: how many GPUs `args` uses (0 is the CPU), or None if it takes all."""
        return None

    def shards(self, args: Sequence[str], tensor_parallel: int, replicas: int) -> Shards:
        """The default is for an engine without tensor parallelism."""
        return Shards()

    def refuses_partial_expert_blocks(self, format: Format, model_type: str) -> bool:
        """Whether the start fails if a shard of an expert ends inside a quantization block. Others pad or regroup."""
        return False

    def first_key(self, keys: str) -> str:
        """The API key to send, given the value that the engine was started with."""
        return keys

    def identify(self, documents: Mapping[str, Mapping[str, Any]]) -> Identity:
        """`documents` has the JSON of each of `identity_paths` that answered."""
        return Identity(version=stated_version(documents.get("/version", {}).get("version")))

    def check_pin(self, pin: str) -> None:
        """Raises ValueError for a pin that no build could match."""
        try:
            Version(pin)
        except InvalidVersion:
            raise ValueError(f"'{pin}' is not a version of {self.title}; pin a release, such as 1.2.0") from None

    def matches_pin(self, pin: str, identity: Identity) -> bool | None:
        """None where the engine states nothing to compare the pin with."""
        if identity.version is None:
            return None
        try:
            pinned, running = Version(pin), Version(identity.version)
        except InvalidVersion:
            return False
        return pinned == (running if pinned.local else Version(running.public))  # 0.35.0+cu129 is 0.35.0


def _spells(flag: str, name: str) -> bool:
    """argparse takes any unambiguous start of a flag, and SGLang's own examples write `--tp 2`."""
    return flag == name or (name.startswith(flag) and flag.startswith("--") and len(flag) >= _shortest(name))


def _shortest(name: str) -> int:
    return len(name.removesuffix("-size").removesuffix("-parallel"))


def default(args: Sequence[str], value: str, *names: str) -> list[str]:
    """A flag with its value, unless `args` has the flag under any of its names."""
    return [] if has_flag(args, *names) else [names[0], value]


def stated_version(value: object) -> str | None:
    """A build without its git tags calls itself `dev` or 0.0.0, which states nothing."""
    return value if isinstance(value, str) and value not in ("", "dev") and not value.startswith("0.0.0") else None

"""This machine's GPUs and PCIe topology. None means that a value could not be read, never zero or off."""

from typing import Literal

from pydantic import FiniteFloat

from preflight.core.arch import Arch
from preflight.core.model import Fact

Slowdown = Literal["power-cap", "thermal", "hardware", "hardware-thermal", "power-brake"]


class Link(Fact):
    """A PCIe link."""

    generation: int | None = None
    width: int | None = None

    def __str__(self) -> str:
        parts = (f"Gen{self.generation}" if self.generation else "", f"x{self.width}" if self.width else "")
        return " ".join(filter(None, parts)) or "unknown"

    def is_below(self, other: "Link") -> bool:
        """Whether this link is slower or narrower. A figure that either link lacks is not compared."""
        pairs = ((self.generation, other.generation), (self.width, other.width))
        return any(own and theirs and own < theirs for own, theirs in pairs)


class Port(Fact):
    """A root port or a switch's port, on the way from a GPU to the CPU."""

    bus_id: str
    link_limit: Link = Link()
    acs_redirect: bool | None = None  # reading it takes root


class Errors(Fact):
    """Counts since the driver was loaded; in telemetry, what a run added to them."""

    ecc_corrected: int | None = None
    ecc_uncorrected: int | None = None
    pcie_replays: int | None = None
    pcie_corrected: int | None = None  # the kernel's AER counts, of the GPU and the ports above it
    pcie_uncorrected: int | None = None


class Process(Fact):
    pid: int
    name: str | None = None
    user: str | None = None
    memory_bytes: int | None = None


class MigDevice(Fact):
    """A compute instance: what a program gets of a GPU that has MIG on."""

    uuid: str
    compute_slices: int | None = None
    memory_bytes: int | None = None


class Gpu(Fact):
    index: int
    uuid: str
    name: str  # with the edition
    arch: Arch
    pci_bus_id: str | None = None
    memory_bytes: int | None = None
    memory_used_bytes: int | None = None
    mig: bool | None = None
    process_ids: tuple[int, ...] | None = None
    serial: str | None = None
    slot: str | None = None  # the physical slot, as the firmware names it
    part_number: str | None = None
    vbios: str | None = None
    integrated: bool = False  # DGX Spark and Thor: the memory is the host's, and the PCIe figures mean nothing
    power_limit_w: FiniteFloat | None = None  # the one that is enforced
    default_power_limit_w: FiniteFloat | None = None
    ecc: bool | None = None
    ecc_pending: bool | None = None  # after the next reboot
    mig_pending: bool | None = None
    mig_devices: tuple[MigDevice, ...] | None = None  # read only where MIG is on
    mig_max_devices: int | None = None
    bar1_bytes: int | None = None
    link: Link = Link()  # when it was read, so usually at idle
    link_limit: Link = Link()  # the most that the GPU and its slot allow together
    card_link_limit: Link = Link()  # the GPU's own maximum
    ports: tuple[Port, ...] | None = None  # from the GPU's upstream port to the root port
    iommu: str | None = None  # the type of the GPU's group, such as DMA-FQ or identity; `off` if it has none
    numa_node: int | None = None
    processes: tuple[Process, ...] | None = None
    errors: Errors = Errors()
    slowdowns: tuple[Slowdown, ...] | None = None
    recovery_action: str | None = None  # what the driver asks for; `none` for a healthy GPU
    row_remap: Literal["none", "pending", "failed"] | None = None
    max_sm_clock_mhz: int | None = None
    max_memory_clock_mhz: int | None = None  # each pin carries two bits in a cycle of it
    memory_bus_bits: int | None = None
    cores: int | None = None  # CUDA cores

    def label(self) -> str:
        """How a message names the GPU, so that it can be found in the chassis."""
        return gpu_label(self.index, self.serial, self.slot, self.pci_bus_id)


class MissingGpu(Fact):
    """A GPU that the PCI bus or the driver knows of, but that cannot be read."""

    index: int | None = None
    pci_bus_id: str | None = None
    slot: str | None = None
    device_id: str | None = None
    kernel_driver: str | None = None  # what it is bound to
    error: str | None = None  # the driver's error, if it counts the GPU but cannot read it

    def label(self) -> str:
        return gpu_label(self.index, None, self.slot, self.pci_bus_id)


class Pair(Fact):
    """Two GPUs. `p2p` is the driver's claim, not a test."""

    gpus: tuple[int, int]  # indices
    path: str | None = None  # PIX, PXB, PHB, NODE or SYS, as in `nvidia-smi topo -m`
    p2p: str | None = None  # `ok`, or why not


class Xid(Fact):
    """An error that the driver reported."""

    code: int
    pci_bus_id: str | None = None
    text: str | None = None  # the kernel log's line
    count: int = 1


class Cpu(Fact):
    model: str | None = None
    sockets: int | None = None
    cores: int | None = None  # of all sockets together, without their second threads

    def __str__(self) -> str:
        name = f"{self.sockets} x " * bool(self.sockets) + (self.model or "CPU")
        return name + f", {self.cores} cores in all" * bool(self.cores)


class System(Fact):
    hostname: str | None = None
    vendor: str | None = None
    product: str | None = None
    serial: str | None = None
    bios: str | None = None
    kernel: str | None = None
    virtual: bool | None = None
    confined: bool = False  # in a container or a batch job, which may be shown only some of the GPUs
    cpu: Cpu | None = None
    memory_bytes: int | None = None
    memory_available_bytes: int | None = None
    shm_free_bytes: int | None = None
    disk_free_bytes: int | None = None  # where weights are downloaded to


class Host(Fact):
    driver: str
    open_modules: bool | None = None  # False for the proprietary kernel modules
    gpus: tuple[Gpu, ...]
    missing: tuple[MissingGpu, ...] | None = None
    pairs: tuple[Pair, ...] = ()
    xids: tuple[Xid, ...] | None = None  # all that the kernel log still holds
    driver_options: dict[str, str] = {}  # those that affect P2P
    container_gpus: dict[str, bool] = {}  # for each installed runtime, whether it can give containers a GPU
    system: System = System()
    made_up_root: str | None = None  # the folder that stood in for /sys, /proc and /dev

    @property
    def has_lost_gpu(self) -> bool:
        return any(gpu.error for gpu in self.missing or ())

    def cuda_index(self, gpu: Gpu) -> int:
        """The GPU's number under CUDA_DEVICE_ORDER=PCI_BUS_ID, which may differ from NVML's index."""
        return sorted(self.gpus, key=lambda each: (each.pci_bus_id or "", each.index)).index(gpu)


class HostFault(Fact):
    """Why the GPUs cannot be listed."""

    rule: str
    message: str


def short_bus_id(bus_id: str) -> str:
    """NVML's 00000000:C1:00.0 as the kernel and lspci write it, 0000:c1:00.0."""
    domain, _, rest = bus_id.lower().partition(":")
    return f"{domain.lstrip('0'):0>4}:{rest}"


def gpu_label(index: int | None, serial: str | None, slot: str | None, bus_id: str | None) -> str:
    known = (serial and f"serial {serial}", slot and f"slot {slot}", bus_id and f"bus {short_bus_id(bus_id)}")
    name, details = "a GPU" if index is None else f"GPU {index}", ", ".join(filter(None, known))
    return f"{name} ({details})" if details else name

"""Lists this machine's GPUs, within a time limit."""

import subprocess

from pydantic import TypeAdapter, ValidationError

from preflight.core.facts.host import Host, HostFault
from preflight.core.util.text import excerpt
from preflight.host.worker import Worker

TIMEOUT_S = 60  # without the persistence daemon, the driver first has to initialise every GPU


def read_host(worker: Worker | None = None) -> Host | HostFault:
    """Pass `worker` if one has been started already."""
    worker = worker or Worker("inventory_worker")
    try:
        answer = TypeAdapter[Host | HostFault](Host | HostFault)  # built while the worker runs
        return answer.validate_json(worker.communicate(timeout=TIMEOUT_S)[0])
    except subprocess.TimeoutExpired:
        return HostFault(rule="gpus", message=f"the NVIDIA driver gave no answer in {TIMEOUT_S} s")
    except ValidationError as error:
        why = worker.exit_reason() if worker.returncode else error.errors()[0]["msg"]
        return HostFault(rule="gpus", message=f"the GPUs cannot be listed: {excerpt(why)}")
    finally:
        worker.kill()  # and do not wait: a process that is stuck in the driver does not end
        worker.stderr_file.close()

"""Lists this machine's GPUs, within a time limit."""

import subprocess

from pydantic import TypeAdapter, ValidationError

from preflight.core.facts.host import Host, HostFault
from preflight.core.util.text import excerpt
from preflight.host.child import Child

TIMEOUT_S = 60  # without the persistence daemon, the driver first wakes every card


def read_host(survey: Child | None = None) -> Host | HostFault:
    """`survey` is one that was started earlier."""
    survey = survey or Child("survey")
    try:
        answer = TypeAdapter[Host | HostFault](Host | HostFault)  # built while the child works
        return answer.validate_json(survey.communicate(timeout=TIMEOUT_S)[0])
    except subprocess.TimeoutExpired:
        return HostFault(rule="gpus", message=f"the NVIDIA driver gave no answer in {TIMEOUT_S} s")
    except ValidationError as error:
        why = survey.why_it_ended() if survey.returncode else error.errors()[0]["msg"]
        return HostFault(rule="gpus", message=f"the cards cannot be listed: {excerpt(why)}")
    finally:
        survey.kill()  # and do not wait: a process that is stuck in the driver does not end
        survey.complaints.close()

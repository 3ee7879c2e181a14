"""Hands Ansible's connection to one host over to `preflight.commands.fleet.host_run`. Only Ansible loads this file."""

import os
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

from preflight.commands.fleet.host_run import run_on_host
from preflight.commands.fleet.spool import SPOOL_VARIABLE, SpoolDir


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        run_on_host(
            SpoolDir(Path(os.environ[SPOOL_VARIABLE])),
            str(task_vars["inventory_hostname"]),
            self._connection,
            lambda name: self._templar.template(task_vars[name]) if name in task_vars else None,
        )
        return {"changed": True}

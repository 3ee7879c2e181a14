gpus:
  meaning: >-
    This machine has the GPUs that the recipe names: enough of them, of the right architecture. Without them the
    engine is not started, whatever the waivers say.
  causes:
    - The recipe is for another kind of server.
    - A GPU is missing, or CUDA_VISIBLE_DEVICES hides it.
    - With --url, the server is on another machine, whose GPUs cannot be seen from here.
  fix: compare `nvidia-smi -L` with the recipe's `gpus`; --gpus chooses other GPUs for one run
gpus-busy:
  meaning: An engine starts only when the one before it has given back its GPU memory.
  causes:
    - A process of the earlier engine is stuck in the driver.
    - Another user's job took the GPU in between.
  fix: find the process with `nvidia-smi`, end it or reset the GPU, and run again
container-runtime:
  meaning: Docker or Podman is installed and lets this user start containers.
  causes:
    - The Docker daemon is not running, or this user is not in the `docker` group.
  fix: make `docker version` or `podman version` work for this user, or give the engine a `command` and no `image`
engine-missing:
  meaning: The engine's executable exists and can be started.
  causes:
    - It is not installed, or it is in a virtual environment that is not on PATH.
    - The image has it under another path.
    - The container runtime cannot hand over GPUs, since the NVIDIA Container Toolkit is missing or has no CDI file.
  fix: install the engine, or set `command` to its executable; for a container, see the runtime's own words above
engine-start:
  meaning: The engine starts and reports that it is ready, within start_timeout_s.
  causes:
    - It crashed while loading. Another finding usually names the root cause.
    - It hangs, or compiles kernels for longer than the time-out allows.
  fix: read the other findings, then engine.log
engine-died:
  meaning: The engine is still running and healthy when the tests are over.
  causes:
    - A kernel crashed on the first request that reached it.
    - The kernel's out-of-memory killer ended it. SGLang also sends itself SIGKILL after any of its workers fails.
  fix: read the other findings, then the end of engine.log
server-unreachable:
  meaning: The server answers at its address and lets the harness in.
  causes:
    - The address given with --url is wrong, or the server is still starting.
    - It wants an API key.
  fix: check the address with curl; give a key with --api-key or PREFLIGHT_API_KEY
version-pin:
  meaning: The version that really runs, as the engine states it, is the one that the recipe pins.
  causes:
    - An image tag such as `latest` has moved, or the environment was upgraded.
    - The build does not state its version, as with llama.cpp built from a source archive.
  fix: install the pinned version, or change `version` if the upgrade is meant
served-model:
  meaning: >-
    With --url, the server has loaded the recipe's checkpoint. Only names can be compared, so the checkpoint's format
    is read from the recipe's model, not from the server.
  causes:
    - The server runs another model, or changed its model during the tests.
    - It loaded the model from a path, such as /model, that does not show which it is.
  fix: make `model` name what the server has loaded; or let Preflight start the engine; or waive this rule
log-origin:
  meaning: >-
    The log given with --log is the live server's: it shows Preflight's own requests, the version and the model that
    the server states, and no shutdown. Any other log can show faults, but does not prove the kernels or the settings.
  causes:
    - It is from an earlier start, or from another server.
    - It is a copy that no longer grows, or the program that writes it has ended or buffers its output.
    - vLLM's access log is off, so a request leaves no line.
  fix: give a log that follows the server's present start, as `docker logs -f NAME &> server.log &` writes it
effective-settings:
  meaning: >-
    The engine runs with the recipe's settings, by its log and by what it states. Another parallel size, KV cache format
    or GPU architecture fails, and so does a shorter context. Any other difference warns.
  causes:
    - With --url, the server was started with other flags than the recipe has.
    - A wrapper script, a config file or a variable changes a setting.
    - The engine overruled a flag for this model, or cut the context to fit its memory.
  fix: start the server with the recipe's flags, or write into the recipe what it really runs with
variable-in-args:
  meaning: In `args`, ${VAR} is filled in only where a secret belongs, such as a key, a password in JSON or a URL's user info. Elsewhere the engine gets the text itself.
  fix: write the value out, unless the text is meant
leftover:
  meaning: Nothing that a run started outlives it. Preflight names what is left and stops only what it started itself.
  causes:
    - An earlier run's harness was killed with SIGKILL.
    - A process is stuck in the driver, where no signal reaches it.
  fix: end it by hand; while it lives it may hold GPU memory and slow the tests
not-run:
  meaning: The run ended, or has not yet ended, with required checks left undone. This rule cannot be waived.
  causes:
    - An earlier finding stopped the run.
    - It was interrupted, or its harness was killed.
  fix: fix what stopped it, and try again
harness-error:
  meaning: Preflight itself failed, so it cannot vouch for this run. This rule cannot be waived.
  causes:
    - The disk that holds the run's folder is full.
    - A bug in Preflight.
  fix: check the free space; for a bug, report it with the run's harness-error.txt
waiver-unused:
  meaning: A waiver covers no finding of this run.
  causes:
    - The problem has gone, or belongs to another engine of the recipe.
    - The rule or the component is misspelt.
  fix: correct the waiver or remove it
waiver-expired:
  meaning: A waiver's `until` date has passed, so it no longer covers anything.
  fix: fix the problem, or agree on a new date

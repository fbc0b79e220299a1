"""Lets several of tofu's commands use one process of each provider.

By itself, tofu hashes a provider for every command, and starts it up to three times in each. Here the runner
checks the hash and starts the provider, and tofu attaches to it (TF_REATTACH_PROVIDERS). A process is
configured at most once, so it never holds two sets of credentials. Whenever a provider cannot be checked or
started, it is left to tofu, which then reports the fault as it always does.

An `init` that attaches does not compare the locked version with the module's constraint. The import has.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan.adapters.tools import toolchain
from groundplan.wire.jobs import ApplyTask, RunTask
from groundplan_runner.context import JobContext
from groundplan_runner.tofu import provider_cache
from groundplan_runner.tofu.module_files import module_folders
from groundplan_runner.tofu.provider_packages import Locked, locked_packages, verified_program
from groundplan_runner.tofu.provider_process import ProviderProcess

# A shared process outlives its command, so it must not be there to run a module's own programs.
SHAREABLE = {
    f"{registry}/hashicorp/{name}"
    for registry in toolchain.REGISTRIES
    for name in ("archive", "aws", "azurerm", "cloudinit", "google", "local", "null", "random", "time", "tls")
}
# These commands read only a provider's schema, or not even that.
_LEAVE_UNCONFIGURED = ("init", "show", "providers")
_CONFIGURE = ("plan", "apply", "import")


def why_not_shared(task: RunTask, module: Path) -> str | None:
    """As the end of a sentence. None if the module's providers may be shared."""
    if not task.share_providers:
        return "this platform's setting share_providers is off"
    if task.template_kind != "module" or task.engine.name != "opentofu":
        return "that is done only for modules that OpenTofu runs"
    if task.options.log_level:
        return "the debug log would lack their part"
    if others := [each.address for each in locked_packages(module) if each.address not in SHAREABLE]:
        return f"the module uses {others[0]}"
    try:
        blocks = {folder: list(read_blocks(folder, strict=True)) for folder in module_folders(module)}
    except (OSError, ValueError, RecursionError):
        return "a file of the module cannot be read"
    for folder, found in blocks.items():
        for block in found:
            # One process would serve every configuration of its provider, with the settings of the last.
            if block.kind == "provider" and ("alias" in block.arguments or folder != module.resolve()):
                return f"{' '.join(block.labels)} may have more than one configuration"
            # A provisioner inherits TF_REATTACH_PROVIDERS, and may run a tofu of its own.
            has_provisioner = any(each.kind == "provisioner" for each in block.with_nested())
            if has_provisioner and isinstance(task, ApplyTask):
                return "the module has a provisioner"
    return None


def _shareable(module: Path) -> list[Locked]:
    """All of the lock file's providers, or none. `init` adds to it those that only the state still needs."""
    locked = locked_packages(module)
    return locked if SHAREABLE.issuperset(each.address for each in locked) else []


class SharedProviders:
    """Close it when its task's last command has ended."""

    def __init__(self, job: JobContext, module: Path) -> None:
        self._job = job
        self._module = module
        self._running: dict[str, ProviderProcess] = {}
        self._lifetimes = ExitStack()
        self._is_configured = False
        self._announced: set[str] = set()

    @contextmanager
    def serving(self, command: str, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """Wraps one of tofu's commands, and gives its environment."""
        if command not in (*_LEAVE_UNCONFIGURED, *_CONFIGURE):
            yield dict(env)
            return
        if command == "init":
            self._link_from_mirror()
        if command in _CONFIGURE and self._is_configured:
            self.close()
        self._start(env)
        self._is_configured |= command in _CONFIGURE
        attachments = {address: process.attachment() for address, process in self._running.items()}
        attached = {address: found for address, found in attachments.items() if found}
        try:
            yield {**env, "TF_REATTACH_PROVIDERS": json.dumps(attached)}
        finally:
            # If tofu was killed, a provider may still be changing things that the run is about to list.
            if command == "apply":
                self.close()

    def close(self) -> None:
        self._running = {}
        self._is_configured = False
        self._lifetimes.close()

    def _start(self, env: Mapping[str, str]) -> None:
        """Checks the files again for each command, as tofu would."""
        programs = {each: verified_program(each, self._module) for each in _shareable(self._module)}
        verified = {each.address for each, program in programs.items() if program}
        if not all(address in verified and process.is_alive for address, process in self._running.items()):
            self.close()
        for provider, program in programs.items():
            if program and provider.address not in self._running:
                with suppress(OSError):
                    process = ProviderProcess(self._job, program)
                    self._lifetimes.enter_context(process.running(provider.name, self._module, env))
                    self._running[provider.address] = process
                    self._announce(provider)

    def _announce(self, provider: Locked) -> None:
        if provider.address not in self._announced:
            self._announced.add(provider.address)
            self._job.log(f"Sharing one process of {provider.address} {provider.version} between commands.")

    def _link_from_mirror(self) -> None:
        """As `init` would install it, but without hashing it twice."""
        if provider_cache.is_on():
            return
        for provider in _shareable(self._module):
            build, place = toolchain.provider_mirror() / provider.build, self._module / provider.place
            if build.is_dir():
                with suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.symlink_to(build.resolve())

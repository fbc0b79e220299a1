"""`groundplan demo`."""

import os
import shlex
import shutil
import sys
from contextlib import ExitStack, chdir
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from groundplan.adapters.tools import toolchain
from groundplan_cli import output
from groundplan_cli.extras import require_local_extra


def demo(
    estate: Annotated[
        bool,
        typer.Option("--estate", help="Skip the tour, and build three teams with about 150 resources."),
    ] = False,
) -> None:
    """Watch Groundplan build a small estate with real OpenTofu, in a simulated AWS.

    It runs a platform of its own, touches no AWS account, and starts afresh each time.
    """
    require_local_extra("demo")
    from concurrent.futures import ThreadPoolExecutor

    from groundplan_cli.demo import scenes
    from groundplan_cli.demo.estate import build
    from groundplan_cli.demo.platform import running
    from groundplan_cli.demo.proof import wake_the_cloud
    from groundplan_cli.demo.stage import EXAMPLES, Stage, width

    def chapter(title: str) -> None:
        output.say()
        output.say((f"━━ {title} ".ljust(width(), "━"), "bold cyan"))

    program = _program()
    # With one of these set, the commands to try next would go to another platform.
    elsewhere = [
        name for name in ("GROUNDPLAN_URL", "GROUNDPLAN_TOKEN", "GROUNDPLAN_DATA") if os.getenv(name)
    ]
    output.say(("Groundplan", "bold"), ": from a Terraform module to infrastructure, by plan and approval.")
    output.say(("All of it runs on this machine. No AWS account is touched.", "dim"))
    output.say()
    with ExitStack() as held:
        # Fetched here, where the user sees why the first run is slower. The platform starts without
        # the provider, but not without OpenTofu.
        provider = held.enter_context(ThreadPoolExecutor()).submit(toolchain.provider_mirror, "aws")
        toolchain.executable("tofu")
        platform = held.enter_context(running("estate" if estate else "demo"))
        Thread(target=wake_the_cloud, args=(platform.cloud_url,), daemon=True).start()
        provider.result()
        held.enter_context(chdir(EXAMPLES))
        stage = Stage(platform)
        if estate:
            build.build(stage.client)
        else:
            for number, (title, scene) in enumerate(scenes.SCENES, 1):
                chapter(f"{number} of {len(scenes.SCENES)}: {title}")
                scene(stage)
        resources = list(stage.client.resources.list())
        output.say()

    chapter("What to try next")
    output.say()
    again = "`demo --estate`" if estate else "demo"
    output.say(f"All of this is kept until the next {again}. Start its platform again:")
    output.say(("  " + shlex.join([program, "up", "--data", str(platform.data)]), "cyan"))
    output.say()
    output.say("Then, in another terminal:")
    if elsewhere:
        output.say((f"  unset {' '.join(elsewhere)}", "cyan"))
    advice = build.NEXT if estate else scenes.NEXT
    rows = ([(f"{shlex.quote(program)} {command}", "cyan"), (f"# {gain}", "dim")] for command, gain in advice)
    output.table([], rows, indent="  ")
    output.say()
    if estate:
        output.say("Each team has a developer and an owner. To see the portal as one of them:")
        command = shlex.quote(program)
        output.say((f"  GROUNDPLAN_TOKEN=$({command} token create retail-owner) {command} portal", "cyan"))
    else:
        output.say(f"The modules are in {EXAMPLES}")
    output.result({"data": str(platform.data), "resources": resources})


def _program() -> str:
    """How to call this program from where the user is, also when it is not on PATH."""
    script = Path(sys.executable).with_name("groundplan")
    on_path = shutil.which("groundplan")
    if not script.exists() or (on_path and script.samefile(on_path)):
        return "groundplan"
    inside = script.is_relative_to(Path.cwd()) and script.parent != Path.cwd()
    return str(script.relative_to(Path.cwd()) if inside else script)

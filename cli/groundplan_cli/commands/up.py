"""`groundplan up`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from groundplan.client.connection import announced, find_connection, user_folder
from groundplan.client.sign_in import portal_link
from groundplan.domain.base.errors import Unavailable
from groundplan_cli import output
from groundplan_cli.extras import require_local_extra
from groundplan_cli.opentofu import OpenTofuSha256, OpenTofuUrl, OpenTofuVersion, named_build


def up(
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="GROUNDPLAN_DATA",
            help="Where it keeps its data. Default: ~/.local/share/groundplan/local.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one, and the same next time.")
    ] = 0,
    opentofu_version: OpenTofuVersion = None,
    opentofu_url: OpenTofuUrl = None,
    opentofu_sha256: OpenTofuSha256 = None,
) -> None:
    """Run the platform on this machine, with a simulated AWS, until you interrupt it.

    It listens on loopback only and keeps its data. Your other terminals find it by themselves.
    """
    require_local_extra("up")
    build = named_build(opentofu_version, opentofu_url, opentofu_sha256)
    os.environ |= {f"GROUNDPLAN_OPENTOFU_{name.upper()}": value for name, value in build.items()}
    from groundplan_local.up import CannotStart, Connection, serve

    folder = (data or user_folder() / "local").expanduser().absolute()

    def welcome(connection: Connection) -> None:
        if output.result({"url": connection.url, "cloud_url": connection.cloud_url, "data": str(folder)}):
            return
        output.say(("✓ ", "green"), "Groundplan is ready at ", (connection.url, "bold"))
        output.facts(
            [
                ("portal", (portal_link(find_connection(connection.url, connection.token)), "cyan")),
                ("another link", ("groundplan portal", "cyan")),
                ("simulated AWS", connection.cloud_url),
                ("admin's token", f"in {folder / 'connection.json'}"),
                ("try", ("groundplan tree", "cyan")),
            ]
        )
        output.say(("Ctrl-C stops it.", "dim"))

    try:
        with announced(folder):
            serve(folder, port, on_ready=welcome)
    except CannotStart as error:
        raise Unavailable(str(error), code="cannot_start") from None

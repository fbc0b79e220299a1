"""`groundplan draft`."""

import typer

from groundplan.client import Client
from groundplan_cli import output
from groundplan_cli.arguments import AtRevision, ResourceName, require_revision, title
from groundplan_cli.views.resources import show_changes

app = typer.Typer()


@app.command()
def show(resource: ResourceName) -> None:
    """Compare the staged change with what is applied."""
    client = Client()
    found = client.resources.find(resource)
    draft = client.drafts.get(found.id)
    if not output.result(draft):
        output.say("Draft of ", (title(found), "bold"), f", by {', '.join(draft.editors)}")
        show_changes(draft.changes)


@app.command()
def discard(resource: ResourceName, if_revision: AtRevision = None) -> None:
    """Drop the staged change."""
    client = Client()
    found = client.resources.get(client.resources.find(resource).id)
    require_revision(found, if_revision)
    client.drafts.discard(found.id, if_match=None if if_revision is None else found)
    output.done({"discarded": found.id}, "Discarded the draft of ", (title(found), "bold"))

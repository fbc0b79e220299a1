"""Every command, and where its code is. A module is imported only when its command is used."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperGroup

from groundplan_cli import streams

if TYPE_CHECKING:
    from typer._click import Command, Context, HelpFormatter, Parameter

# A line is: the command, `module:name` under `commands/`, and its summary. The name is a function with
# typer's annotations, or a `typer.Typer` that holds a noun's verbs. Each command gets `--json` from here.
SECTIONS: dict[str, list[tuple[str, str, str]]] = {
    "Platform": [
        ("demo", "demo:demo", "Watch Groundplan build a small estate in a simulated AWS."),
        ("up", "up:up", "Run the platform on this machine."),
        ("deploy", "deploy:deploy", "Deploy the platform to your AWS account, or update it."),
        ("smoke", "smoke:smoke", "Take a harmless template through its whole life on a deployment."),
        ("doctor", "doctor:doctor", "Check roles, quotas, mail and background work."),
        ("signing-key", "signing_key:app", "Rotate the key that signs jobs' tokens and mail links."),
        ("export", "backup:export", "Write the whole platform into one encrypted file."),
        ("import", "backup:import_", "Fill an empty platform from an export."),
        ("template", "template:app", "Publish modules as templates, and manage their versions."),
        ("blueprint", "blueprint:app", "Publish whole environments as blueprints, and order them."),
        ("integration", "integration:app", "Manage credentials for clouds, git and registries."),
        ("storage", "storage:app", "Manage the places where state is kept."),
        ("git-host", "git_host:app", "Add GitHub or Gitea, to connect repositories there."),
        ("repository", "repository:app", "Have pull requests forecast, and merges applied."),
    ],
    "Resources": [
        ("create", "create:create", "Create a resource from a template."),
        ("list", "resource:list_resources", "List resources, or search them."),
        ("show", "resource:show", "Show a resource."),
        ("tree", "tree:tree", "Draw the hierarchy, with statuses."),
        ("graph", "graph:graph", "Show the objects of a resource, a subtree or a plan."),
        ("objects", "objects:objects", "List the estate's objects of a type, such as its buckets."),
        ("whois", "graph:whois", "Find the resource, team and run behind an ARN or another id."),
        ("cluster", "cluster:app", "Look into a resource's Kubernetes cluster."),
        ("explain", "resource:explain", "Show where each variable and tag comes from."),
        ("outputs", "resource:outputs", "Show a resource's outputs."),
        ("cost", "cost:cost", "Estimate the monthly cost of a subtree, a template or everything."),
        ("referrers", "referrers:referrers", "List the resources that refer to a resource's outputs."),
        ("sever", "referrers:sever", "End other resources' references to a resource that you own."),
        ("edit", "edit:edit", "Change a resource, or stage the change in its draft."),
        ("move", "move:move", "Move a resource and all below it to other parents."),
        ("draft", "draft:app", "Compare or discard a staged change."),
        ("revision", "revision:app", "Read, compare and restore earlier settings."),
        ("state", "state:app", "Download, restore or unlock a resource's state."),
        ("orphan", "orphan:app", "Resolve objects that an apply left outside the state."),
        ("apply", "apply:apply", "Create or update what a YAML file or a folder describes."),
        ("dump", "dump:dump", "Print the configuration and the resources as such a file."),
        ("schema", "dump:schema", "Print the JSON Schema of such a file."),
        ("promote", "promote:promote", "Carry versions and values from one subtree to another."),
        ("adopt", "adopt:adopt", "Adopt existing state files from a manifest."),
        ("release", "resource:release", "Stop managing a resource, and leave its infrastructure."),
        ("delete", "resource:delete", "Delete a resource that holds no infrastructure."),
    ],
    "Runs": [
        ("provision", "start:provision", "Plan, approve and create a resource's infrastructure."),
        ("dry-run", "start:dry_run", "Show what a run would change."),
        ("update", "start:update", "Apply the draft and what has changed in the ancestors."),
        ("recreate", "start:recreate", "Destroy the infrastructure and create it again."),
        ("destroy", "start:destroy", "Destroy a resource's infrastructure."),
        ("check-drift", "start:check_drift", "Look for changes made outside Groundplan."),
        ("runs", "run:runs", "List runs: the estate's, a resource's, or those that wait for you."),
        ("follow", "run:follow", "Follow a run that has already started."),
        ("plan", "run:plan", "Show a run's plan."),
        ("logs", "run:logs", "Show a run's log."),
        ("approve", "decide:approve", "Approve the plan that waits."),
        ("reject", "decide:reject", "Reject the plan that waits."),
        ("cancel", "decide:cancel", "Stop a run."),
        ("batch", "batch:app", "Follow, approve or cancel a change of many resources, or check them."),
    ],
    "Access and history": [
        ("login", "login:login", "Sign in through the browser."),
        ("logout", "login:logout", "Sign out."),
        ("portal", "login:portal", "Open the portal."),
        ("whoami", "principal:whoami", "Show the platform in use, and who you are there."),
        ("principal", "principal:app", "Manage people and services."),
        ("token", "token:app", "Issue and revoke tokens."),
        ("ci", "ci:app", "Let CI jobs sign in with their own identity tokens."),
        ("grant", "grant:app", "Give and take roles."),
        ("settings", "settings:app", "Set when plans need approval, and when drift is checked."),
        ("policy", "policy:app", "Attach Rego policies that deny, warn or approve plans."),
        ("check", "check:app", "Attach linters and scanners that run after each plan."),
        ("freeze", "freeze:app", "Set times in which nothing is applied, or override one."),
        ("audit", "audit:audit", "Show who did what."),
    ],
    "Notifications": [
        ("events", "events:events", "Show events, or follow them as they happen."),
        ("subscription", "subscription:app", "Have events sent to a webhook, Slack or mail."),
        ("delivery", "delivery:app", "See what was sent, and send again what failed."),
        ("slack", "slack:app", "Connect the Slack app."),
        ("dead-letter", "dead_letter:app", "List and retry background work that was given up on."),
    ],
}
_COMMANDS = {name: (target, summary) for rows in SECTIONS.values() for name, target, summary in rows}


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.params.append(_json_option())

    def list_commands(self, ctx: "Context") -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: "Context", cmd_name: str) -> "Command | None":
        """A stand-in that only knows its summary, which is all that completing a command's name needs."""
        return TyperGroup(name=cmd_name, help=_COMMANDS[cmd_name][1]) if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: "Context", args: list[str]
    ) -> tuple[str | None, "Command | None", list[str]]:
        if args[0] in _COMMANDS:
            return args[0], _load(args[0]), args[1:]
        if not ctx.resilient_parsing and (close := get_close_matches(args[0], _COMMANDS, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        width = max(map(len, _COMMANDS))
        for section, rows in SECTIONS.items():
            with formatter.section(section):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in rows])


def _load(name: str) -> "Command":
    target, summary = _COMMANDS[name]
    module, _, attribute = target.partition(":")
    code = getattr(import_module(f"groundplan_cli.commands.{module}"), attribute)
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(code, typer.Typer):
        holder.add_typer(code, name=name, no_args_is_help=True)
    else:
        holder.command(name)(code)
    command = typer.main.get_group(holder).commands[name]
    command.help = command.help or summary
    _add_json_option(command)
    return command


def _add_json_option(command: "Command") -> None:
    if isinstance(command, TyperGroup):
        for verb in command.commands.values():
            _add_json_option(verb)
    elif not any("--json" in parameter.opts for parameter in command.params):
        command.params.append(_json_option())


def _json_option() -> "Parameter":
    holder = typer.Typer(add_completion=False)
    holder.command()(_takes_json)
    return typer.main.get_command(holder).params[0]


def _reserve_for_json(asked: bool) -> None:
    if asked:
        streams.reserve_for_json()


def _takes_json(
    json: bool = typer.Option(
        False,
        "--json",
        callback=_reserve_for_json,
        expose_value=False,
        help="Print the result as JSON, and all else on standard error.",
    ),
) -> None:
    """typer makes an option only from a function's parameter."""

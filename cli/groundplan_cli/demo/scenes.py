"""The story. A scene is a function and a line of `SCENES`."""

import shlex
from collections.abc import Callable

from groundplan_cli.demo.proof import find_the_order, look_in_the_cloud
from groundplan_cli.demo.stage import Stage
from groundplan_cli.exits import ExitCode


def publish(stage: Stage) -> None:
    stage.tell(
        "A platform engineer says what can be built, and under what. An account and an environment are "
        "abstract: they make nothing, and hold what flows down to everything below them."
    )
    stage.run("template create account --abstract --description 'An AWS account.'")
    stage.run("template create environment --abstract --parent account --description 'A stage.'")
    stage.run('template create vpc --parent environment --description "A network with subnets in each zone."')
    stage.run('template create application --parent vpc --description "A security group, a bucket and more."')
    stage.tell("The other two are plain Terraform modules. An import freezes their code as a version.")
    stage.run("template import application 1.0.0 ./application --rules application/rules.yaml --detach")
    stage.run("template import vpc 1.0.0 ./vpc --rules vpc/rules.yaml")
    stage.finish_import("application", "1.0.0")


def lay_out(stage: Stage) -> None:
    stage.tell("A tag lands on every cloud object below. A config fills the variable of the same name.")
    stage.run("create account retail --tag CostCenter=4711 --config region=us-east-1")
    stage.run("create environment staging --parent retail --tag Stage=staging --config environment=staging")


def build_network(stage: Stage) -> None:
    stage.tell(
        "The VPC needs only a name. OpenTofu plans it, the plan is approved, and that plan is applied."
    )
    stage.run("create vpc main --parent staging --var name=main")
    stage.run("provision main --yes --brief")


def serve_yourself(stage: Stage) -> None:
    stage.tell("A developer may see the account and create things in staging, with no AWS credentials.")
    stage.run("principal create developer")
    stage.run("grant create developer read --on retail")
    stage.run("grant create developer create --on staging")
    stage.run("create application shop --parent main --var name=shop", by="developer")
    stage.tell("One value was typed. Groundplan knows where each of the others comes from.")
    stage.run("explain shop", by="developer")


def obey_a_policy(stage: Stage) -> None:
    stage.tell("A policy on the account wants a Team tag on all that is built. It refuses the first plan.")
    stage.run("policy create required-tags ../policies/required-tags.rego --on retail")
    stage.run("provision shop --brief", by="developer", expect=ExitCode.STOPPED)
    stage.tell("With the tag, the plan passes. Whoever approves it sees what it will cost.")
    stage.run("edit shop --tag Team=shop", by="developer")
    stage.run("provision shop", by="developer", expect=ExitCode.WAITING)


def approve(stage: Stage) -> None:
    stage.tell(
        "Nothing is built until an owner agrees. The approval names the plan, so no other can slip in."
    )
    stage.run("runs")
    plan = next(stage.client.runs.list(stage.client.resources.find("shop").id)).plan
    assert plan
    stage.run(f"approve shop --digest {shlex.quote(plan.digest)}")


def change_the_top(stage: Stage) -> None:
    stage.tell("When the account's tag changes, all that uses it turns stale. Nothing is applied unasked.")
    stage.run("edit retail --tag CostCenter=4712 --tag Team=platform")
    stage.run("tree")


def order_a_blueprint(stage: Stage) -> None:
    stage.tell("A blueprint describes several resources: here a VPC, and two applications that use it.")
    stage.run("blueprint publish product 1.0.0 ../blueprints/product.yaml")
    stage.tell(
        "The developer orders one. All three are planned before any exists. "
        "This is the forecast, in which the VPC's id is still unknown."
    )
    stage.run(
        "blueprint order product checkout --parent staging --brief", by="developer", expect=ExitCode.WAITING
    )


def approve_once(stage: Stage) -> None:
    stage.tell(
        "One approval covers all three. Each is planned again at its turn, "
        "and would ask again if that plan did more than the forecast showed."
    )
    batch = next(stage.client.batches.waiting())
    assert batch.forecast
    stage.run(f"batch approve {batch.id} --digest {shlex.quote(batch.forecast.digest)}")
    find_the_order(stage)


SCENES: list[tuple[str, Callable[[Stage], None]]] = [
    ("Publish templates", publish),
    ("Lay out an account and an environment", lay_out),
    ("Build the network", build_network),
    ("Ask for an application", serve_yourself),
    ("Meet a policy", obey_a_policy),
    ("Approve it", approve),
    ("Look in the cloud", look_in_the_cloud),
    ("Change something at the top", change_the_top),
    ("Order a whole product", order_a_blueprint),
    ("Approve it once", approve_once),
]

# Each of these works on the platform that the scenes leave behind.
NEXT = [
    ("portal", "a link that signs you in to the portal"),
    ("tree", "the hierarchy, with statuses"),
    ("dry-run main", "what the new tag would change"),
    ("update main", "apply it, after you approve the plan"),
    ("edit shop --var port=9090", "stage a change in a draft"),
    ("blueprint show product", "what a blueprint asks for, and what it makes"),
    ("audit shop", "who did what"),
    ("template show vpc 1.0.0", "what a template asks for"),
]

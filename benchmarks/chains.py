"""Counts the ordinary changes to chains of public modules that need no second approval.

    make chains ARGS=FOLDER

FOLDER holds checkouts of terraform-aws-vpc, -security-group, -s3-bucket and -dynamodb-table.
"""

import sys
import tempfile
from pathlib import Path

from support.api import Api
from support.forecasts import Change, entry
from support.isolation import isolate
from support.platform import LocalPlatform

MODULES = ("vpc", "security-group", "s3-bucket", "dynamodb-table")


def reads(resource, output):
    return {"resource": resource, "output": output}


def group(name, **variables):
    references = {
        "vpc_id": reads("network", "vpc_id"),
        "ingress_cidr_blocks": reads("network", "private_subnets_cidr_blocks"),
    }
    return entry(
        name, "security-group", "network", variables={"name": name, **variables}, references=references
    )


def rules(name, of):
    """Adds rules to a group that another resource owns."""
    variables = {"create_sg": False, "egress_rules": ["all-all"], "egress_ipv6_cidr_blocks": []}
    references = {"security_group_id": reads(of, "security_group_id")}
    return entry(name, "security-group", "network", variables=variables, references=references)


def first_entries():
    """The VPC leads to a group and its rules, and to a bucket and a table, which take its id as a name."""
    network = {
        "name": "shop",
        "cidr": "10.0.0.0/16",
        "azs": ["us-east-1a"],
        "private_subnets": ["10.0.1.0/24"],
    }
    table = {"hash_key": "id", "attributes": [{"name": "id", "type": "S"}]}
    return [
        entry("staging", "environment"),
        entry("network", "vpc", "staging", variables=network),
        group("web", ingress_rules=["https-443-tcp"]),
        rules("web-out", of="web"),
        entry(
            "files", "s3-bucket", "network", variables={}, references={"bucket": reads("network", "vpc_id")}
        ),
        entry(
            "orders",
            "dynamodb-table",
            "network",
            variables=table,
            references={"name": reads("files", "s3_bucket_id")},
        ),
    ]


def setting(of, **variables):
    return lambda entries: entries[of]["variables"].update(variables)


def adding(*new):
    return lambda entries: entries.update({each["name"]: each for each in new})


def tagging(entries):
    entries["staging"]["dependency_tags"] = [{"name": "Team", "value": "shop", "inherited_by_children": True}]


CHANGES = {
    "Build everything": adding(),
    "Tag the environment": tagging,
    "Add a zone": setting(
        "network", azs=["us-east-1a", "us-east-1b"], private_subnets=["10.0.1.0/24", "10.0.2.0/24"]
    ),
    "Add a public subnet and a NAT gateway": setting(
        "network", public_subnets=["10.0.101.0/24"], enable_nat_gateway=True, single_nat_gateway=True
    ),
    "Open a port": setting("web", ingress_rules=["https-443-tcp", "http-80-tcp"]),
    "Rename a group, which replaces it": setting("web", name="front"),
    "Add a group and its rules": adding(
        group("db", ingress_rules=["postgresql-tcp"]), rules("db-out", of="db")
    ),
    "Turn on versioning, and refuse plain HTTP": setting(
        "files", versioning={"enabled": "true"}, attach_deny_insecure_transport_policy=True
    ),
    "Add an index to the table": setting(
        "orders",
        attributes=[{"name": "id", "type": "S"}, {"name": "customer", "type": "S"}],
        global_secondary_indexes=[{"name": "by-customer", "hash_key": "customer", "projection_type": "ALL"}],
    ),
    "Turn on expiry and backups for the table": setting(
        "orders", ttl_enabled=True, ttl_attribute_name="until", point_in_time_recovery_enabled=True
    ),
}


def takes_one_approval(api, title, change):
    """Approves the forecast, and then any plan that still waits."""
    summary, asked = change.read()["forecast"]["summary"], {}
    assert change.read()["status"] == "approval_pending", (title, change.members())
    change.approve(api)
    while change.rest()["status"] == "approval_pending":
        for name, member in change.members().items():
            if member["status"] == "approval_pending":
                asked[name] = change.beyond(name)
                api.approve(change.run(name))
    change.rest("done")
    counts = ", ".join(f"{count} to {verb}" for verb, count in summary.items() if count and verb != "outputs")
    print(f"{title} ({counts}): {asked or 'one approval'}", flush=True)
    return not asked


def main(checkouts):
    isolate("GROUNDPLAN_", "TF_")
    with tempfile.TemporaryDirectory() as folder, LocalPlatform(Path(folder, "data")) as platform:
        api = Api(platform)
        api.post("templates", {"name": "environment", "abstract": True})
        for name in MODULES:
            api.post("templates", {"name": name, "parents": ["environment" if name == "vpc" else "vpc"]})
            api.version(name, checkouts / f"terraform-aws-{name}")
        entries, results = {each["name"]: each for each in first_entries()}, []
        for title, edit in CHANGES.items():
            edit(entries)
            change = Change(api, resources=list(entries.values()), forecast=True)
            results.append(takes_one_approval(api, title, change))
    print(f"{sum(results)} of {len(results)} changes needed no second approval.")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

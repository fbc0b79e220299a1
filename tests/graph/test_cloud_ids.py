import json

import pytest

from groundplan.domain.graph.applied_objects import cloud_key
from support.api import unique
from support.lifecycle import NETWORK
from support.platform import eventually


def in_index(platform, cloud_id):
    key = {"pk": {"S": f"holders#{cloud_key(cloud_id)}"}, "sk": {"S": "-"}}
    table = platform.environment["GROUNDPLAN_TABLE"]
    return "Item" in platform.aws("dynamodb").get_item(TableName=table, Key=key)


@pytest.mark.long
def test_subnets_depend_on_their_vpc_and_its_arn_leads_back_to_the_resource(api, platform):
    resource = api.provisioned(api.template(NETWORK), variables={"name": unique("net"), "subnets": 2})
    graph = api.get(f"resources/{resource['id']}/graph")
    state = json.loads(platform.object("state", resource["storage_path"]))
    arns = [one["attributes"]["arn"] for block in state["resources"] for one in block["instances"]]
    assert sorted(node["cloud_id"] for node in graph["nodes"]) == sorted(arns)
    vpc = graph["nodes"][-1]
    assert (vpc["id"], vpc["plane"]) == ("hashicorp:aws:aws_vpc:this", "aws")
    assert graph["edges"] == [
        {"from": f"hashicorp:aws:aws_subnet:this[{index}]", "to": vpc["id"]} for index in (0, 1)
    ]

    def holders(asker=api, cloud_id=vpc["cloud_id"]):
        return [(one["resource"], one["run"]) for one in asker.all("objects", cloud_id=cloud_id)]

    assert holders() == [(resource["id"], resource["last_run"])]
    eventually(lambda: in_index(platform, vpc["cloud_id"]), "the index")
    assert holders(api.person("read", resource)) == holders() != []
    assert holders(api.person()) == holders(cloud_id=vpc["cloud_id"].upper()) == []

    api.post(f"resources/{resource['id']}/release")
    assert holders() == []
    eventually(lambda: not in_index(platform, vpc["cloud_id"]), "the index to forget")

"""One platform's table, buckets and key, as its operator reaches them."""

import base64
import json
import random
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.aws import S3_CONFIG
from groundplan.adapters.deployment import Deployment
from groundplan.adapters.keyring import CONTEXT
from groundplan.adapters.store import items
from groundplan.adapters.store.items import Item
from groundplan.domain.base.errors import NotFound, Unavailable
from groundplan.domain.base.records import Record
from groundplan_infra.backup.archive import Carried, Shelf

if TYPE_CHECKING:
    from mypy_boto3_dynamodb.type_defs import WriteRequestUnionTypeDef

_CONFIG = S3_CONFIG.merge(Config(retries={"mode": "standard", "max_attempts": 10}, read_timeout=120))
_BATCH = 25


class Site:
    def __init__(self, deployment: Deployment, session: boto3.Session, endpoint: str | None = None) -> None:
        self.deployment = deployment
        # Keys travel to a local platform in clear, so never by way of a proxy.
        config = _CONFIG.merge(Config(proxies={})) if endpoint else _CONFIG
        self._table = session.client("dynamodb", endpoint_url=endpoint, config=config)
        self._kms = session.client("kms", endpoint_url=endpoint, config=config)
        self._sts = session.client("sts", endpoint_url=endpoint, config=config)
        s3 = session.client("s3", endpoint_url=endpoint, config=config)
        self.buckets: dict[Shelf, Artifacts] = {
            "state": Artifacts(deployment.state_bucket, s3),
            "artifacts": Artifacts(deployment.artifact_bucket, s3),
        }

    @classmethod
    def of_folder(cls, data: Path) -> "Site":
        try:
            running = json.loads((data / "platform.json").read_bytes())
        except (OSError, ValueError):
            raise NotFound(f"No platform runs on {data}. Start it: groundplan up --data {data}") from None
        session = boto3.Session("local", "local", region_name=running["region"])
        return cls(_deployment(running["environment"]), session, running["aws_url"])

    @classmethod
    def of_stack(cls, session: boto3.Session, name: str) -> "Site":
        """Every function is told where the data is, and the stack's outputs name one of them."""
        stack = session.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]
        for output in stack.get("Outputs", []):
            if "Bootstrap" in output["OutputKey"]:
                function = session.client("lambda").get_function_configuration(
                    FunctionName=output["OutputValue"]
                )
                with suppress(KeyError, ValueError):
                    return cls(_deployment(function["Environment"]["Variables"]), session)
        raise NotFound(f"The stack {name} has no output that names Groundplan's bootstrap function.")

    def operator(self) -> str:
        return "local" if self.deployment.local else str(self._sts.get_caller_identity()["Arn"])

    def scan(self) -> Iterator[Item]:
        for page in self._table.get_paginator("scan").paginate(
            TableName=self.deployment.table, ConsistentRead=True
        ):
            yield from page["Items"]

    def records(self) -> Iterator[Item]:
        return (item for item in self.scan() if "kind" in item)

    def carried(self, item: Item) -> Carried:
        fields = items.fields_of(item, self.buckets["artifacts"])
        return Carried(kind=item["kind"]["S"], format=int(item["format"]["N"]), fields=fields)

    def items_of(self, record: Record) -> list[Item]:
        """The record's item, then its list entries and claims. Large fields go to the bucket at once."""
        item, stored = items.encode(record, self.buckets["artifacts"])
        pointer = {"ref": {"S": record.id}, "format": item["format"]}
        entries = [items.key(*key) | pointer | items.expiry(record) for key in stored.entries]
        return [item, *entries, *(items.key(key) | pointer for key in stored.claims)]

    def put(self, written: Iterable[Item]) -> None:
        self._write({"PutRequest": {"Item": item}} for item in written)

    def remove(self, item: Item) -> None:
        self.remove_pointers(item, keep=())
        self._table.delete_item(TableName=self.deployment.table, Key=items.key(item["pk"]["S"]))

    def remove_pointers(self, item: Item, keep: Container[tuple[str, str]]) -> None:
        """The list entries and claims that a record's item names."""
        index = json.loads(item["index"]["S"])
        places = [*map(tuple, index["entries"]), *((claim, "-") for claim in index["claims"])]
        self._write({"DeleteRequest": {"Key": items.key(*at)}} for at in places if at not in keep)

    def unwrap(self, wrapped: str) -> str:
        reply = self._kms.decrypt(
            KeyId=self.deployment.key_arn, CiphertextBlob=base64.b64decode(wrapped), EncryptionContext=CONTEXT
        )
        return base64.b64encode(reply["Plaintext"]).decode()

    def wrap(self, key: str) -> str:
        reply = self._kms.encrypt(
            KeyId=self.deployment.key_arn, Plaintext=base64.b64decode(key), EncryptionContext=CONTEXT
        )
        return base64.b64encode(reply["CiphertextBlob"]).decode()

    def _write(self, requests: Iterator["WriteRequestUnionTypeDef"]) -> None:
        while batch := list(islice(requests, _BATCH)):
            stalls = 0
            while batch:
                if stalls > 10:
                    raise Unavailable("The table is being throttled. Run the command again.", code="busy")
                reply = self._table.batch_write_item(RequestItems={self.deployment.table: batch})
                left = reply.get("UnprocessedItems", {}).get(self.deployment.table, [])
                stalls, batch = stalls + 1 if len(left) == len(batch) else 0, list(left)
                time.sleep(random.uniform(0, 0.02 * 2**stalls) if left else 0)


def _deployment(environment: dict[str, str]) -> Deployment:
    found = {name.removeprefix("GROUNDPLAN_").lower(): value for name, value in environment.items() if value}
    return Deployment.model_validate(found)

"""What the root of a blueprint's instance remembers."""

from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Listing
from groundplan.domain.base.values import Value

# By blueprint, in the order of their versions.
INSTANCES = Listing("blueprint-instances")
# By blueprint and the instance's name.
INSTANCES_NAMED = Listing("blueprint-instances-named")
# By an instance's root, the resources that its blueprint has described.
PARTS = Listing("blueprint-parts")


class Instance(Model):
    name: str
    version: str
    # What `${name}` stands for.
    instance: str
    # Only those that were given, so that the defaults follow the version.
    variables: dict[str, Value] = {}
    # The batch of its last order, whatever became of that. No earlier one may go on.
    last_order: str | None = None

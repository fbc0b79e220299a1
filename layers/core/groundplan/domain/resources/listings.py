"""The lists in which resources are found. `Resource.entries` says which of them hold a resource."""

from groundplan.domain.base.records import Listing

RESOURCES = Listing("resources", wide=True)
BY_NAME = Listing("resources-by-name", wide=True)
BY_TEMPLATE = Listing("resources-of", wide=True)
BY_VERSION = Listing("resources-at", wide=True)
BY_STATE = Listing("resources-in-state", wide=True)
BY_STATUS = Listing("resources-in-status", wide=True)
BY_LABEL = Listing("resources-labelled", wide=True)
BY_INTEGRATION = Listing("resources-using", wide=True)
BY_STORAGE = Listing("resources-stored-in", wide=True)
STALE = Listing("resources-stale", wide=True)
DRIFTED = Listing("resources-drifted", wide=True)
# Provisioned resources in a fixed, even order, which spreads their scheduled checks over time.
DRIFT_ROTA = Listing("resources-by-rota", wide=True)
EXPIRING = Listing("resources-expiring", wide=True)
ROOTS = Listing("resources-without-parent", wide=True)
CHILDREN = Listing("children")
DESCENDANTS = Listing("descendants", wide=True)
HOLDING = Listing("descendants-holding")
REFERRERS = Listing("referrers")
# Those of them that hold infrastructure, and are not in `HOLDING` already.
HOLDING_REFERRERS = Listing("referrers-holding")
MOVING = Listing("resources-moving")
# Those of them that have or had a certain ancestor.
MOVING_AT = Listing("resources-moving-at")
GRANTED = Listing("resources-granted")
GRANTED_PARENTS = Listing("parents-granted")
GRANTED_ROOTS = Listing("roots-granted")
# The following lists are complete only if `scopes.are_lists_complete`.
# Ordered by the ids from the top down to each, so that a reader can skip all below one. It keeps tombstones.
GRANTED_BY_PLACE = Listing("granted-by-place")
# Ordered by each word of the name and the labels.
BY_WORD = Listing("resources-by-word", wide=True, loose=True)
# Those that set a tag themselves, and those of them that have children.
TAGGED = Listing("resources-tagged", wide=True)
TAGGED_PARENTS = Listing("parents-tagged")
BY_OBJECT_TYPE = Listing("resources-holding", wide=True, loose=True)
DRAFTED_BY = Listing("resources-drafted-by")

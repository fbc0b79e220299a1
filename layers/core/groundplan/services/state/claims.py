"""Whether a resource may have the state file that it names. Each file has one resource at a time."""

from groundplan.domain.base.errors import Conflict, FieldError, Forbidden, Invalid, NotFound, TooLarge
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource, state_claim
from groundplan.domain.storages import Storage
from groundplan.services.platform import Platform
from groundplan.services.state.door import Door, look


def take_over_if_there(platform: Platform, caller: Caller, resource: Resource) -> None:
    """For a new resource with a path of its own choice. Only an admin may adopt what is there."""
    claim = state_claim(resource.state_files[resource.workspace])
    # The commit would refuse too, unless the holder is released in between.
    if claim.refusal and platform.store.claimant(claim.name):
        raise claim.refusal
    door = Door(platform, resource)
    resource.adopted = door.exists()
    # The versions of a deleted file can still be downloaded and restored.
    if not caller.has("admin") and (resource.adopted or door.versions(1, None)):
        raise Forbidden(
            f"A state already exists at {resource.storage_path}. "
            "Adopting it needs admin on the organization; or choose another path.",
            code="adoption_needs_admin",
        )
    if resource.adopted:
        try:
            resource.note_state(door.read())
        except TooLarge:
            resource.state_lineage = None


def require_free(platform: Platform, resource: Resource, workspace: str) -> None:
    """For a workspace that the resource names for the first time. Each plan looks again."""
    if Door(platform, resource, workspace).exists():
        message = (
            f"The workspace {workspace} already has a state at this path, and a move would overwrite it."
        )
        raise Conflict(
            message, code="state_path_taken", errors=[FieldError(field="workspace", message=message)]
        )


def objects_to_adopt(platform: Platform, storage: Storage, path: str, workspace: str) -> int | None:
    """Refuses a file that cannot be adopted. None for an encrypted state, which only the plan can read."""
    location = storage.location(path, workspace)
    if holder := platform.store.claimant(state_claim(location).name):
        raise Conflict(f"The resource {holder} already keeps its state in {location}.")
    if (state := look(platform, storage, path, workspace)) is None:
        raise NotFound(f"There is no state at {location}.")
    if state.form == "unreadable":
        raise Invalid(f"{location} is damaged, or is not a state file.")
    if state.objects == 0:
        raise Invalid(f"The state at {location} holds no object. Create the resource instead.")
    return state.objects

"""Edits of a resource, of its draft, and of what it passes down."""

from promises import checks
from promises.model import INTEGRATION, Decided, Edit, Output, StoredSecret, differing
from promises.operations.registry import has_state, operation
from promises.walk import TEMPLATES, settings_body

# The values that an edit can give each setting. None removes it.
_PASSED_DOWN = {
    "config.region": ("north", "south", None),
    "config.size": ("medium", "large", None),
    "tag.Team": ("red", "green", None),
    "tag.Stage": ("blue", None),
}
_OWN = {
    "variable.size": ("medium", "huge", None),
    "variable.region": ("north", "east", None),
    "variable.password": (f"{checks.SECRET}second", f"{checks.SECRET}third", None),
    "version": ("1", "2"),
    "integrations": ((INTEGRATION,), None),
}
_OWN_OF = {
    "network": {"config.upstream": (Output("address"), None)},
    "service": {"variable.upstream": (Output("address"), "fixed", None)},
}


def _edit(walk, resource, choices):
    key = walk.pick(choices)
    value = walk.pick(each for each in choices[key] if each != resource.proposed.get(key))
    settings = {name: each for name, each in (resource.proposed | {key: value}).items() if each is not None}
    old, new = settings_body(resource.proposed, resource.parent), settings_body(settings, resource.parent)
    body = {name: new[name] for name in differing(old, new)}
    if key.startswith("variable.") and value is None:
        body = {"unset": [key.removeprefix("variable.")]}
    change_settings(walk, resource, settings, "PATCH", f"resources/{resource.id}", body)


def change_settings(walk, resource, settings, method, path, body=None, person=None, may=True):
    person = person or walk.pick_person("write", resource)
    is_staged = has_state(resource) and (
        resource.draft is not None or resource.shown["state"] == "provisioned"
    )
    may, event = (
        may and walk.model.has_role(person, "write", resource),
        "draft.updated" if is_staged else "resource.updated",
    )
    shown = walk.request(person, method, path, body, may=may, event=event)
    walk.model.edit(resource, settings, person)
    resource.revisions[shown["revision"]] = settings
    if has_state(resource):
        walk.claim(resource)


@operation(weight=8)
def edit_own_values(walk):
    resource = walk.pick_resource(has_state)
    _edit(walk, resource, _OWN | _OWN_OF[resource.template])


@operation(weight=1)
def refer_to_a_secret(walk):
    resource, name = walk.pick_resource(has_state), f"password-{len(walk.story)}"
    password = StoredSecret(checks.SECRET + name)
    password.arn = walk.world.store_secret(name, password)
    integrations = tuple(dict.fromkeys([*resource.proposed.get("integrations", ()), "sandbox"]))
    settings = resource.proposed | {"variable.password": password, "integrations": integrations}
    body = {"secret_references": {"password": {"arn": password.arn}}, "integrations": integrations}
    change_settings(walk, resource, settings, "PATCH", f"resources/{resource.id}", body)


@operation(weight=10)
def edit_what_an_ancestor_passes_down(walk):
    _edit(walk, walk.pick_resource(lambda each: each.template != TEMPLATES[-1]), _PASSED_DOWN)


@operation(weight=4)
def remove_what_the_environment_passes_down(walk):
    """A removal leaves no value that could carry its author's name."""
    environment = walk.pick_resource(lambda each: each.template == TEMPLATES[0])
    _edit(walk, environment, {key: (None,) for key in _PASSED_DOWN if key in environment.settings})


@operation(weight=3)
def lock_or_unlock(walk):
    environment = walk.pick_resource(lambda each: each.template == TEMPLATES[0])
    _edit(
        walk,
        environment,
        {f"lock.{key}": (True, None) for key in _PASSED_DOWN if key in environment.settings},
    )


@operation(weight=2)
def change_a_default_in_use(walk):
    model, resource = walk.model, walk.pick_resource(has_state)
    version, person = resource.settings["version"], walk.pick_person("admin")
    value = f"default-{len(walk.story)}"
    path, body = (
        f"templates/{resource.template}/versions/{version}",
        {"variables": {"upstream": {"default": value}}},
    )
    walk.request(person, "PATCH", path, body, may=model.has_role(person, "admin"), event="version.updated")
    model.defaults[resource.template, version] = Decided(value, [Edit(model.tick(), frozenset([person]))])


@operation(weight=4)
def edit_labels(walk):
    _edit(walk, walk.pick_resource(has_state), {"labels": (("production",), None)})


@operation(weight=4)
def move_to_another_workspace(walk):
    _edit(walk, walk.pick_resource(has_state), {"workspace": ("default", "blue", "green")})


@operation(weight=1)
def protect_or_unprotect(walk):
    protected = [each for each in walk.model.resources.values() if each.shown["protected"]]
    resource = protected[0] if protected else walk.pick_resource(has_state)
    person = walk.pick_person("admin", resource)
    may, body = walk.model.has_role(person, "admin", resource), {"protected": not protected}
    walk.request(person, "PATCH", f"resources/{resource.id}", body, may=may, event="resource.updated")


@operation(weight=2)
def discard_draft(walk):
    resource = walk.pick_resource(lambda each: each.draft is not None)
    person = walk.pick_person("write", resource)
    may = walk.model.has_role(person, "write", resource)
    walk.request(person, "DELETE", f"resources/{resource.id}/draft", may=may, event="draft.discarded")
    walk.model.discard_draft(resource)


@operation(weight=2)
def restore_revision(walk):
    resource = walk.pick_resource()
    # The rights on a source are the business of references.py.
    restorable = {
        number: old
        for number, old in resource.revisions.items()
        if not getattr(old.get("variable.upstream"), "source", None)
    }
    number = walk.pick(
        number
        for number, old in restorable.items()
        if settings_body(old, resource.parent) != settings_body(resource.proposed, resource.parent)
    )
    path = f"resources/{resource.id}/revisions/{number}/restore"
    change_settings(walk, resource, resource.revisions[number], "POST", path)

"""Change freezes."""

from promises.checks import require_equal
from promises.operations.registry import operation


@operation(weight=3, moves_jobs=True)
def freeze_while_the_jobs_finish(walk):
    """No state may change, unless an apply has begun. The held runs go on afterwards."""
    admin, memory = walk.admin, walk.world.platform
    walk.pick(run for run in walk.model.runs.values() if run.status != "approval_pending")
    has_begun = any(run.has_begun_apply for run in walk.model.runs.values())

    def states():
        files = walk.world.state_bucket().items()
        return {key: data for key, data in files if key.endswith(".tfstate")}

    before = states()
    new = {"scope": "organization", "reason": "A walk", "ends_at": "2900-01-01T00:00:00Z"}
    freeze = admin.post("freezes", new, 201)
    walk.story.append("all jobs finish during a freeze")
    memory.finish_jobs()
    if not has_begun:
        require_equal(states(), before, "the states after a freeze")
    admin.delete(f"freezes/{freeze['id']}")

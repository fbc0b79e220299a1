"""Works out a generator's Spec: a plan of the module on an empty state, which nothing ever applies."""

import json
import shutil
from dataclasses import replace

from groundplan.adapters.files.specs import parse_spec
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.specs import GENERATED
from groundplan.wire.jobs import OutputValue, PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu import setup
from groundplan_runner.tofu.plan import Planning
from groundplan_runner.tofu.plan_json import prior_resources, sensitive_variables
from groundplan_runner.tofu.redaction import has_mark, marked_values


def generate(run: SpecRun, task: PlanTask) -> None:
    job = run.job
    module = run.folder.template
    task = task.model_copy(update={"mode": "normal", "repairs": Repairs(), "orphans": []})
    job.log("Generating the Spec.")
    setup.clear_strays(module)
    tofu = replace(setup.prepare(job, task, module, task.variables), quiet=True)
    overrides = setup.Overrides(task, module)
    scratch = job.folder / "generator"
    overrides.use_backend("local", {"path": str(scratch / "state"), "workspace_dir": str(scratch)})
    planning = Planning(tofu, task, overrides, job.folder / "generator.plan")
    try:
        tofu.init()
        plan = planning.plan()
    finally:
        shutil.rmtree(module / ".terraform" / "providers", ignore_errors=True)

    sensitive = sensitive_variables(plan)
    for name, variable in plan.get("variables", {}).items():
        if name in sensitive:
            run.add_secret(variable.get("value"))
    for data in prior_resources(plan):
        for secret in marked_values(data):
            run.add_secret(secret)
    for name, change in plan.get("output_changes", {}).items():
        if has_mark(change.get("after_unknown")):
            raise TaskFailed(
                f'The output "{name}" is not known at plan time. A generator cannot use timestamp(), uuid() '
                "or the like; put a resource such as random_id in the Spec."
            )
        run.outputs[name] = OutputValue(
            value=change.get("after"), sensitive=has_mark(change.get("after_sensitive"))
        )
    made = run.outputs.pop(GENERATED, OutputValue()).value
    text = made if isinstance(made, str) else json.dumps(made, ensure_ascii=False)
    run.spec = parse_spec(text, f'The output "{GENERATED}"')

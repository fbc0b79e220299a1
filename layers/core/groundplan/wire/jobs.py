"""The runner's protocol. It is private: the runner and the API are deployed together.

A job starts with GROUNDPLAN_API_URL, GROUNDPLAN_JOB (its id) and GROUNDPLAN_CLAIM_CODE. Every route is
a POST under `/v1/runner/`, and every one may be repeated after a lost reply.

| route         | token                        | body               | reply              |
| ------------- | ---------------------------- | ------------------ | ------------------ |
| `claim`       | none; SigV4 when on AWS      | Claim              | Claimed, or 409    |
| `task`        | job token                    |                    | Assignment         |
| `heartbeat`   | job token                    | Heartbeat          | Pulse              |
| `result`      | job token                    | Report             | Assignment         |
| `credentials` | job token or the lesser one  | CredentialsRequest | ProcessCredentials |
| `scope-costs` | job token                    | Cost               | ScopeCosts         |
| `prices`      | job token                    | PricesRequest      | Prices             |
| `transfer`    | job token                    | TransferRequest    | Transfer           |

A 401 means that the job has been declared over: the runner interrupts tofu and exits.
"""

from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json, Model
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.costs.cost import Cost
from groundplan.domain.costs.prices import PriceQuery
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.settings import RunOptions
from groundplan.domain.runs.plans import PolicyResult, Summary
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.templates.aws_providers import AwsProviders
from groundplan.domain.templates.engines import Engine as Engine
from groundplan.domain.templates.module_schema import ModuleSchema

LOG_CHUNK_BYTES = 512 * 1024
PLAN_PAGE_CHANGES = 100
# In one plan. Objects that need further ones are not priced.
MOST_PRICES = 500
PLAN_PAGE_BYTES = 2 * 1024 * 1024
NO_CLUSTER = (
    "The resource has no Kubernetes cluster. Add an integration of the kind kubernetes, "
    "or create it below a resource that provisions an EKS cluster."
)


class Claim(Model):
    job: str
    code: str
    # Random and chosen by the runner. The same code and nonce claim again; another nonce loses.
    nonce: str
    # CODEBUILD_BUILD_ID, or the ECS task's ARN.
    compute_id: str | None = None


class Claimed(Model):
    token: str
    credentials_token: str


class GitCredential(Model):
    host: str
    username: str | None = None
    token: str | None = None
    ssh_key: str | None = None
    known_hosts: str | None = None


class EksCluster(Model):
    name: str
    endpoint: str
    # The certificate of its authority, in base64.
    authority: str


class AwsProviderAccess(Model):
    """For an alias or a named profile. Without an integration, it has the default credentials."""

    integration: str | None = None
    region: str | None = None
    endpoint: str | None = None


class Access(Model):
    """What the integrations give a task. All of it but `env` and the region is masked in logs."""

    env: dict[str, str] = {}
    secret_env: dict[str, str] = {}
    # Each is written to a private file, and the variable of that name holds the file's path.
    secret_files: dict[str, str] = {}
    git: list[GitCredential] = []
    registry_tokens: dict[str, str] = {}
    # Set when there is an AWS integration: providers get credentials with the purpose `provider`.
    aws_region: str | None = None
    # Set when that AWS is the simulated one.
    aws_endpoint: str | None = None
    # Set when that integration gives plans a role of their own.
    aws_read_only_role: bool = False
    # By `aws.ALIAS` or `profile.NAME`.
    aws_providers: dict[str, AwsProviderAccess] = {}
    kubeconfig: str | None = None
    # For a Spec without a kubeconfig: the cluster to sign in to as `provider`, or why there is none.
    eks: EksCluster | None = None
    no_cluster: str = NO_CLUSTER


class Backend(Model):
    """`config` is the block's body and holds no secret. S3 gets credentials with the purpose `backend`."""

    # With `local`, a plan that will not be applied reads its state from the artifact `state`.
    type: Literal["s3", "gcs", "azurerm", "local"]
    config: dict[str, Json]
    secret_env: dict[str, str] = {}
    workspace: str = "default"


class ScopeCost(Model):
    """What the other resources in a policy's scope cost."""

    path: str
    others_monthly: float
    unpriced_count: int
    without_estimate: int
    # False if the scope has too many resources to add up.
    complete: bool


class ScopeCosts(Model):
    by_policy: dict[str, ScopeCost]


class PolicySource(Model):
    name: str
    rego: str
    may_approve: bool = False
    # It reads `input.scope`. A plan's job fills `scope` by a call, once it knows the plan's own cost.
    reads_scope: bool = False
    scope: ScopeCost | None = None


class CheckSpec(Model):
    name: str
    command: list[str] = Field(min_length=1)
    # Each as `Tool.parse` reads it: `tflint=0.62.1`.
    tools: list[str] = []
    enforce: bool
    # For the command. Fetching its tools counts only towards the run's own limit.
    seconds: int = Field(gt=0)


class Source(Model):
    """A git repository, a module in a registry, or else the artifact `upload`."""

    git: str | None = None
    registry: str | None = None
    ref: str | None = None
    path: str = "."
    # Folders of a large repository to keep besides `path`. Empty keeps the whole tree.
    include: list[str] = []


class ImportTask(Model):
    """Writes the artifact `source`."""

    kind: Literal["import"] = "import"
    id: str
    template_kind: Literal["module", "spec"] = "module"
    source: Source
    engine: Engine = Engine()
    access: Access = Access()
    allow_file_urls: bool = False
    untagged_types: list[str] = []


class RunTask(Model):
    """What planning and applying share. Both read the artifact `source`."""

    id: str
    template_kind: Literal["module", "spec", "generator"] = "module"
    source_sha256: str
    path: str
    engine: Engine = Engine()
    resource: str
    # Only those that have a value from outside the module.
    variables: dict[str, Json] = {}
    # Secret, whether or not the module marks them.
    sensitive: list[str] = []
    ephemeral: list[str] = []
    tags: dict[str, str] = {}
    # No object may be given another value for one of these tags.
    locked_tags: list[str] = []
    # Types of object that get none of the tags.
    untagged_types: list[str] = []
    integrations: list[str] = []
    backend: Backend
    access: Access = Access()
    # Further values to mask wherever they appear, such as earlier sensitive outputs.
    secrets: list[Json] = []
    options: RunOptions = Field(default_factory=RunOptions)
    # Whether tofu's commands may use one process of each provider, where that is safe.
    share_providers: bool = True
    seconds: int


class PlanTask(RunTask):
    """Takes no lock and writes no state.

    Writes the artifacts `changes/N` (JSON lists of Change, from 0, destruction first), `plan.json` (the
    redacted plan that policies see), `planned-objects` (a JSON list of ManagedObject) and, if
    `will_apply`, `bundle`. With `outline_key` it also writes `outline`, for the comparison with a forecast.
    Unless all its objects are free, it writes `costs` (a JSON list of ObjectCost, the largest change first).
    """

    kind: Literal["plan"] = "plan"
    mode: Literal["normal", "destroy", "drift"] = "normal"
    will_apply: bool = True
    repairs: Repairs = Repairs()
    orphans: list[Orphan] = []
    checks: list[CheckSpec] = []
    policies: list[PolicySource] = []
    policy_context: dict[str, Json] = {}
    outline_key: str | None = None
    # It reports the outputs that an apply would give.
    is_forecast: bool = False
    # The type of each variable whose value holds `unknowns.UNKNOWN`.
    unknown: dict[str, str] = {}


class ApplyTask(RunTask):
    """Unpacks `bundle`, or its own copy if this job planned it, after verifying it against `digest`.

    Writes `objects` (a JSON list of ManagedObject), also after a failure, and `errored.tfstate` when state
    could not be saved.
    """

    kind: Literal["apply"] = "apply"
    digest: str
    destroy: bool = False


class PolicyTask(Model):
    """Checks policies and, with `context`, tries them on the artifact `plan.json`."""

    kind: Literal["policy"] = "policy"
    id: str
    policies: list[PolicySource]
    context: dict[str, Json] | None = None


class TagsTask(Model):
    """Lists a repository's tags, for a template that watches it."""

    kind: Literal["tags"] = "tags"
    id: str
    git: str
    pattern: str
    access: Access = Access()
    allow_file_urls: bool = False


Task = Annotated[TagsTask | ImportTask | PlanTask | ApplyTask | PolicyTask, Field(discriminator="kind")]


class Assignment(Model):
    """A task, another job to go on to, or a time after which to ask again. With none, the runner exits."""

    task: Task | None = None
    next_job: Claimed | None = None
    ask_again_in: float | None = None


class Heartbeat(Model):
    """Sent at least every 10 s, and within about a second of new output or a new object."""

    task: str
    # Masked text, at most LOG_CHUNK_BYTES, numbered from 0 within the task with no gap.
    log: str = ""
    log_index: int = 0
    # Objects whose creation began (no id) or ended since the last acknowledged heartbeat.
    created: list[Orphan] = []
    # The `Who` that tofu writes into a state lock from this job: `user@host`, which nothing can set.
    # Sent before an apply begins. Jobs on one machine share it.
    lock_owner: str | None = None


class Pulse(Model):
    cancel: bool = False


class OutputValue(Model):
    value: Json = None
    sensitive: bool = False


class Imported(Model):
    commit: str | None = None
    sha256: str
    path: str
    module: ModuleSchema
    # Source addresses as in the lock file, without the host: `hashicorp/aws`.
    providers: list[str] = []
    provider_versions: dict[str, str] = {}
    readme: str | None = Field(default=None, max_length=limits.README_CHARACTERS)
    aws_providers: AwsProviders | None = None
    generator: bool = False
    needs_cluster: bool = False
    # The OpenTofu that was chosen because the module excludes the default.
    engine_version: str | None = None
    warnings: list[str] = []


class Planned(Model):
    digest: str
    engine: Engine | None = None
    summary: Summary
    # How many changes each `changes/N` holds.
    pages: list[int] = []
    # The first 100 addresses of each.
    destroyed: list[str] = []
    replaced: list[str] = []
    untagged: list[str] = []
    # For people, and masked.
    warnings: list[str] = []
    changed_outputs: list[str] = []
    # In drift mode, how many objects differ from what was applied.
    drifted: int = 0
    # Managed objects in state before this plan.
    object_count: int = 0
    # Orphans that cannot be imported by their id and were left out.
    dropped_imports: list[str] = []
    cost: Cost | None = None
    checks: list[CheckResult] = []
    policies: list[PolicyResult] = []
    # Of a forecast. They may hold `unknowns.UNKNOWN`.
    outputs: dict[str, OutputValue] = {}


class Applied(Model):
    """The state after an apply, whether or not it succeeded."""

    outputs: dict[str, OutputValue] = {}
    # The outputs that refer to a block of which this apply began to delete an object.
    outputs_of_deleted: list[str] = []
    object_count: int = 0
    # Those of `Heartbeat.created` that may exist and are not in state.
    orphans: list[Orphan] = []


class Report(Model):
    """The end of a task. All log text is sent before it."""

    task: str
    # For a person, and masked.
    error: str | None = None
    cancelled: bool = False
    # The apply stopped before it could change anything.
    untouched: bool = False
    state_rescued: bool = False
    # The runner is not stopping, and no module has left a file that a later job's module could read.
    takes_another_job: bool = False
    imported: Imported | None = None
    # The commit of each tag that matches.
    tags: dict[str, str] | None = None
    planned: Planned | None = None
    applied: Applied | None = None
    policies: list[PolicyResult] = []


class CredentialsRequest(Model):
    purpose: Literal["backend", "provider"]
    # That of an alias or a profile. None is the resource's own AWS integration.
    integration: str | None = None


class ProcessCredentials(Model):
    """What a `credential_process` prints."""

    Version: int = 1
    AccessKeyId: str
    SecretAccessKey: str
    SessionToken: str | None = None
    Expiration: str | None = None


class PricesRequest(Model):
    queries: list[PriceQuery] = Field(max_length=MOST_PRICES)


class TransferRequest(Model):
    """Asks for presigned addresses when they are needed, since they expire long before an apply may end."""

    task: str
    get: list[str] = []
    put: list[str] = []


class Transfer(Model):
    get: dict[str, str] = {}
    put: dict[str, str] = {}

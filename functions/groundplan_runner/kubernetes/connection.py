"""Signs a task in to its cluster, with credentials that renew for as long as the task lasts."""

import json

from groundplan.adapters.kubernetes import Cluster, from_eks, from_kubeconfig
from groundplan.domain.integrations.kubeconfigs import Section
from groundplan.wire.jobs import CredentialsRequest, ProcessCredentials, RunTask
from groundplan_runner.api import Refused
from groundplan_runner.aws_profiles import with_aws_profiles
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.environment import environment

# Admission webhooks may take 30 s.
REPLY_SECONDS = 45
COMMAND_SECONDS = 60


def connect(job: JobContext, task: RunTask) -> Cluster:
    access = task.access
    if access.kubeconfig:
        connection = from_kubeconfig(access.kubeconfig, lambda section: _run_command(job, task, section))
    elif eks := access.eks:
        region = access.aws_region or ""
        connection = from_eks(eks.name, eks.endpoint, eks.authority, region, lambda: _aws_credentials(job))
    else:
        raise TaskFailed(access.no_cluster)
    return Cluster(connection, REPLY_SECONDS)


def _aws_credentials(job: JobContext) -> ProcessCredentials:
    request = CredentialsRequest(purpose="provider")
    try:
        return job.api.call("credentials", request, ProcessCredentials, job.check_cancelled)
    except Refused as refusal:
        raise TaskFailed(f"There are no credentials for the AWS integration: {refusal.detail}") from None


def _run_command(job: JobContext, task: RunTask, section: Section) -> Section:
    """A kubeconfig has one only if its integration allows that."""
    command = [str(section.get("command")), *map(str, section.get("args") or [])]
    request = {
        "apiVersion": section.get("apiVersion"),
        "kind": "ExecCredential",
        "spec": {"interactive": False},
    }
    env = with_aws_profiles(job, task, environment(job, task.access))
    env |= {str(one.get("name")): str(one.get("value")) for one in section.get("env") or []}
    env["KUBERNETES_EXEC_INFO"] = json.dumps(request)
    done = job.run(command, job.folder, env, capture=True, quiet=True, timeout=COMMAND_SECONDS)
    try:
        status = dict(json.loads(done.stdout)["status"])
    except (ValueError, KeyError, TypeError):
        raise TaskFailed(f"The kubeconfig's command {command[0]} gave no credential.\n{done.tail}") from None
    job.mask([status.get("token"), status.get("clientKeyData")])
    return status

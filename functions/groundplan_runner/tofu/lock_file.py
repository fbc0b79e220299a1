"""The lock file beside a state in S3, for an engine that cannot take it itself.

`use_lockfile` came with OpenTofu and Terraform 1.10. For an older engine the runner takes the same file, in
the same form and under the same name, so that every other writer sees it and recovery can free it.
"""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from groundplan.domain.base.errors import Conflict, Refusal
from groundplan.domain.storages import S3Config
from groundplan.wire.jobs import CredentialsRequest, ProcessCredentials, RunTask
from groundplan_runner.api import JobOver, Refused
from groundplan_runner.context import Finished, JobContext

if TYPE_CHECKING:
    from groundplan.adapters.state_backends import Lock
    from groundplan.adapters.state_backends.s3 import S3StateFile

# Together as long as tofu itself is told to wait for a lock.
_PAUSES = (1, 2, 2)


class NotLocked(Exception):
    """The lock could not be taken, so the command did not start."""


def needs_runners_lock(task: RunTask) -> bool:
    return bool(task.backend.config.get("use_lockfile")) and task.engine.is_before(1, 10)


class LockFile:
    def __init__(self, job: JobContext, task: RunTask) -> None:
        self._job = job
        self._backend = task.backend

    def around(self, command: Callable[[], Finished]) -> Finished:
        lock = self._take()
        try:
            return command()
        finally:
            self._free(lock)

    def _take(self) -> "Lock":
        # Imported here because botocore would slow the start of every job.
        from groundplan.adapters.state_backends import Lock

        lock = Lock.new(self._job.heartbeats.lock_owner or "", "OperationTypeApply")
        try:
            file = self._open()
            for pause in _PAUSES:
                try:
                    file.take_lock_file(lock)
                except Conflict:
                    time.sleep(pause)
                else:
                    return lock
            file.take_lock_file(lock)
        except (Refusal, Refused, JobOver) as failure:
            # The write may have succeeded although its reply was lost.
            self._free(lock)
            raise NotLocked(_cause(failure)) from None
        return lock

    def _free(self, lock: "Lock") -> None:
        try:
            # Opened again, since an apply can outlast the credentials that took the lock.
            self._open().unlock(lock)
        except (Refusal, Refused, JobOver) as failure:
            self._job.log(
                f"Warning: The state may still be locked. {_cause(failure)} "
                "An admin can remove the lock with `groundplan state unlock`."
            )

    def _open(self) -> "S3StateFile":
        from groundplan.adapters.clouds.aws import AwsLogin
        from groundplan.adapters.state_backends.s3 import S3StateFile

        block = self._backend.config
        # The engine takes the item in a lock table itself.
        known = S3Config.model_fields.keys() - {"dynamodb_table"}
        config = S3Config.model_validate({name: block[name] for name in known & block.keys()})
        with self._job.shielded():
            request = CredentialsRequest(purpose="backend")
            credentials = self._job.api.call(
                "credentials", request, ProcessCredentials, self._job.check_cancelled
            )
        login = AwsLogin(credentials, block.get("endpoints", {}).get("s3"))
        return S3StateFile(config, config.key(block["key"], self._backend.workspace), lambda: login)


def _cause(failure: Refusal | Refused | JobOver) -> str:
    return "The job has been declared over." if isinstance(failure, JobOver) else failure.detail

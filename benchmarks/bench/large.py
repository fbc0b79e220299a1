"""A large plan and a large log, each made and then read to its end, against a tenth of each."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from bench.figures import Figure, alternating, seconds
from bench.runs import as_users_run_it, see_through
from groundplan.domain.base.limits import MB
from support.api import Api

OBJECTS, LOG_MEGABYTES = 5000, 50
MODULE = """
variable "objects" { default = 0 }
variable "lines" { default = 0 }
resource "terraform_data" "many" {
  count = var.objects
  input = "object ${count.index}"
}
resource "terraform_data" "loud" {
  count = signum(var.lines)
  provisioner "local-exec" {
    # tofu relays a provisioner's output at 1 MB a second, which would hide Groundplan's share.
    command     = "yes $LINE | head -n ${var.lines} > /proc/$PPID/fd/1"
    environment = { LINE = jsonencode({ "@message" = format("%01023d", 0), type = "provision_progress" }) }
  }
}
"""


class _Memory:
    """The most that the platform's process and a runner's own have held, in MB, for each size of log."""

    def __init__(self, data: Path, platform: int) -> None:
        self._data, self._platform = data, platform
        self.peaks: dict[tuple[str, int], float] = defaultdict(float)

    def look(self, megabytes: int) -> None:
        with suppress(psutil.Error, OSError):
            processes = [("runner", int(file.read_text())) for file in self._data.glob("jobs/*.pid")]
            # A process keeps memory that it once took, so its baseline ends with the first large log.
            if megabytes == LOG_MEGABYTES or ("functions", LOG_MEGABYTES) not in self.peaks:
                processes.append(("functions", self._platform))
            for name, pid in processes:
                held = round(psutil.Process(pid).memory_info().rss / MB, 1)
                self.peaks[name, megabytes] = max(self.peaks[name, megabytes], held)


def large(folder: Path) -> Iterator[Figure]:
    with as_users_run_it(folder) as platform:
        api, memory = Api(platform), _Memory(platform.data, platform.process.pid)
        template, largest = api.template(MODULE), [0]

        def forget_replies() -> None:
            largest.append(max(map(len, api.replies)))
            api.replies.clear()

        def log(megabytes: int) -> None:
            resource = api.create(template, variables={"lines": megabytes * 1024})
            run = see_through(api, api.start(resource), 0.05, lambda: memory.look(megabytes))
            size, page = 0, {"next": "", "complete": False}
            while not page["complete"]:
                page = api.get(f"runs/{run['id']}/logs", cursor=page["next"])
                size += len(page["text"])
                memory.look(megabytes)
            assert size >= megabytes * MB, f"The log holds only {size} bytes."
            forget_replies()

        def plan(objects: int) -> None:
            resource = api.create(template, variables={"objects": objects})
            run = see_through(api, api.start(resource, "dry_run"), 0.1)
            assert len(api.all(f"runs/{run['id']}/plan", limit=100)) == objects
            forget_replies()

        for measure, work, size in (
            (f"A run with a log of {LOG_MEGABYTES} MB, read to its end", log, LOG_MEGABYTES),
            (f"A plan of {OBJECTS:,} objects, read to its end", plan, OBJECTS),
        ):
            whole, tenth = (seconds(lambda work=work, n=n: work(n)) for n in (size, size // 10))
            yield alternating(measure, whole, "a tenth of it", tenth, target=12)
        for name in ("runner", "functions"):
            yield Figure(
                measure=f"Peak memory of the {name} with that log",
                unit="MB",
                measured=memory.peaks[name, LOG_MEGABYTES],
                target=1.2,
                against="a tenth of it",
                baseline=memory.peaks[name, LOG_MEGABYTES // 10],
            )
        yield Figure(measure="The largest reply for either", unit="MB", measured=max(largest) / MB, target=6)

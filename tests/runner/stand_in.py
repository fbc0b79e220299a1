"""The platform's side of the runner's protocol, on loopback, for driving a real runner process."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from groundplan.adapters.tools import toolchain
from groundplan.wire import jobs
from groundplan_runner import archives

JOB_TOKEN, LESSER_TOKEN = "job-token-4f1c9a77", "lesser-token-b20d63e5"


class Platform:
    def __init__(self, cloud, folder):
        self.cloud, self.folder = cloud, folder
        self.artifacts, self.heartbeats, self.requests = {}, [], []
        self.logs = defaultdict(dict)
        self.cancel = False
        # Statuses to answer a route with before it works. 0 drops the connection.
        self.faults = defaultdict(list)
        self.expiration = None
        # While it is clear, the provider cache takes no entry.
        self.cache_is_open = threading.Event()
        self.cache_is_open.set()
        self.env = {}
        self.python, self.cwd = sys.executable, None
        self.process = self.task = None
        self.reports = queue.Queue()
        self._waiting = queue.Queue()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.platform = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.key = f"{uuid.uuid4()}.tfstate"
        config = {"bucket": "state", "key": self.key, "region": "us-east-1", "use_lockfile": True}
        config |= {"endpoints": {"s3": cloud.url}, "use_path_style": True, "max_retries": 1}
        config |= {f"skip_{check}": True for check in ("credentials_validation", "requesting_account_id")}
        backend = jobs.Backend(type="s3", config=config)
        self.shared = {"resource": self.key, "path": ".", "backend": backend, "seconds": 600}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        if self.process and self.task and self.process.poll() is None:
            self.process.kill()
        self.end_job()
        self._server.shutdown()
        self._server.server_close()

    def module(self, main, files=None):
        source = self.folder / f"source-{uuid.uuid4()}"
        for name, text in {"main.tf": main, **(files or {})}.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_text(text)
        self.source(source)

    def source(self, folder):
        self.shared["source_sha256"] = archives.pack(folder, self.folder / "source.tar.gz")
        self.artifacts["source"] = (self.folder / "source.tar.gz").read_bytes()

    def plan(self, **fields):
        """What a plan and its apply share is remembered for the tasks that follow."""
        self.shared |= {name: fields.pop(name) for name in list(fields) if name in jobs.RunTask.model_fields}
        self.planned = self.do(jobs.PlanTask(id=str(uuid.uuid4()), **self.shared, **fields))
        return self.planned

    def start_apply(self, **fields):
        fields = {**self.shared, "digest": self.planned.planned.digest, **fields}
        self.start(jobs.ApplyTask(id=str(uuid.uuid4()), **fields))

    def apply(self, **fields):
        self.start_apply(**fields)
        return self.report()

    def provision(self, **fields):
        assert self.plan(**fields).error is None, self.planned.error
        report = self.apply()
        assert report.error is None, report.error
        return report.applied

    def do(self, task):
        self.start(task)
        return self.report()

    def start(self, task):
        self.last = task
        if not self.process or self.process.poll() is not None:
            self.start_job()
        self._waiting.put(task)

    def start_job(self):
        self.task, self._waiting = None, queue.Queue()
        temporary = self.folder / f"job-{uuid.uuid4()}"
        temporary.mkdir()
        env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        env |= {"GROUNDPLAN_API_URL": self.url, "GROUNDPLAN_JOB": "job", "GROUNDPLAN_CLAIM_CODE": "code-91d7"}
        env |= {"GROUNDPLAN_PROVIDERS": "mirror", "GROUNDPLAN_CACHE": str(toolchain.cache_folder())}
        env |= {"AWS_EC2_METADATA_DISABLED": "true", "CHECKPOINT_DISABLE": "1", "TMPDIR": str(temporary)}
        self.process = subprocess.Popen(
            [self.python, "-m", "groundplan_runner"], cwd=self.cwd, env=env | self.env
        )

    def report(self):
        while True:
            try:
                return self.reports.get(timeout=0.5)
            except queue.Empty:
                assert self.process.poll() is None or not self.reports.empty(), self.log

    def end_job(self):
        self._waiting.put(None)
        if self.process:
            return self.process.wait(60)
        return None

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.log
            time.sleep(0.02)

    @property
    def log(self):
        chunks = dict(self.logs[self.last.id])
        return "".join(chunks[index] for index in range(len(chunks)))

    @property
    def changes(self):
        pages = range(len(self.planned.planned.pages))
        return {change["address"]: change for page in pages for change in self.read(f"changes/{page}")}

    def read(self, name):
        return json.loads(self.artifacts[name])

    def published(self):
        """All that a user can get to see."""
        shown = [
            content.decode() for name, content in self.artifacts.items() if name not in ("source", "bundle")
        ]
        return "\n".join([*shown, *(beat.model_dump_json() for beat in self.heartbeats)])

    def state_files(self):
        listed = self.cloud.s3.list_objects_v2(Bucket="state").get("Contents", [])
        return [one["Key"] for one in listed if self.key in one["Key"]]

    def answer(self, route, body):
        if route == "claim":
            return jobs.Claimed(token=JOB_TOKEN, credentials_token=LESSER_TOKEN)
        if route == "heartbeat":
            beat = jobs.Heartbeat.model_validate_json(body)
            self.heartbeats.append(beat)
            if beat.log:
                self.logs[beat.task][beat.log_index] = beat.log
            return jobs.Pulse(cancel=self.cancel)
        if route == "credentials":
            key = f"KEYFOR{json.loads(body)['purpose'].upper()}"
            return jobs.ProcessCredentials(
                AccessKeyId=key, SecretAccessKey=f"dummy-secret-of-{key}", Expiration=self.expiration
            )
        if route == "transfer":
            asked = jobs.TransferRequest.model_validate_json(body)
            get, put = ({name: f"{self.url}/{name}" for name in names} for names in (asked.get, asked.put))
            return jobs.Transfer(get=get, put=put)
        if route == "result":
            self.task = None
            self.reports.put(jobs.Report.model_validate_json(body))
            return jobs.Assignment(ask_again_in=0)
        self.task = self.task or self._waiting.get()
        return jobs.Assignment(task=self.task)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        platform, route, body = self.server.platform, self.path.removeprefix("/v1/runner/"), self._body()
        platform.requests.append((route, self.headers.get("Authorization")))
        if not platform.faults[route]:
            self._reply(200, platform.answer(route, body).model_dump_json().encode())
        elif status := platform.faults[route].pop(0):
            self._reply(status, b'{"detail": "The stand-in says no."}')

    def do_GET(self):
        content = self.server.platform.artifacts.get(self.path[1:])
        self._reply(404 if content is None else 200, content or b"")

    def do_PUT(self):
        if self.path.startswith("/providers/"):
            self.server.platform.cache_is_open.wait()
        self.server.platform.artifacts[self.path[1:]] = self._body()
        self._reply(200, b"")

    def do_CONNECT(self):
        """As HTTPS_PROXY, it keeps a cloud's client on loopback and notes where that wanted to go."""
        self.server.platform.requests.append(("CONNECT", self.path))
        self._reply(403, b"")

    def log_message(self, *_):
        pass

    def _body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

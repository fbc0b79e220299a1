"""Lambda for a local platform: each handler runs from the built bundles under Lambda's own runtime client.

As on Lambda, a process serves one event at a time, and a function gets more processes when it needs them.
"""

import atexit
import json
import os
import socket
import subprocess
import threading
import time
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue

from groundplan.adapters.tools import toolchain
from groundplan_local import loader
from groundplan_local.__main__ import main
from groundplan_local.services.functions import Function, FunctionFailed
from like_aws.platforms import DUMMY_AWS
from like_aws.tools import lambda_runtime_client
from support.privileges import stack

# What local mode adds to the stack's variables. Without them a handler would look for the real AWS.
_LOCAL = ("AWS_ENDPOINT_URL", "GROUNDPLAN_LOCAL", "GROUNDPLAN_CLOUD_URL", "GROUNDPLAN_LINGER_SECONDS")


class RuntimeApi(BaseHTTPRequestHandler):
    def do_GET(self):
        """/runtime/invocation/next"""
        self._reply(200, *self.server.events.get())

    def do_POST(self):
        """/runtime/invocation/ID/response, /runtime/invocation/ID/error and /runtime/init/error"""
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.outcomes.put((self.path.rpartition("/")[2], json.loads(body)))
        self._reply(202, {}, b"")

    def _reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {
            **headers,
            "Content-Type": "application/json",
            "Content-Length": len(body),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ExecutionEnvironment:
    """One process of a function. `task` and `opt` hold its code and its layer, as /var/task and /opt do."""

    def __init__(self, name, function, variables, task, opt, log):
        self._name, self._seconds = name, function["Timeout"]
        version = function["Runtime"].removeprefix("python")
        self._api = ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi)
        self._api.events, self._api.outcomes = SimpleQueue(), SimpleQueue()
        threading.Thread(target=self._api.serve_forever, daemon=True).start()
        # Tracing is on, as in the stack, and its segments need somewhere to go.
        self._xray_daemon = socket.socket(type=socket.SOCK_DGRAM)
        self._xray_daemon.bind(("127.0.0.1", 0))
        path = [task, opt / "python", lambda_runtime_client(version)]
        environment = {
            **DUMMY_AWS,
            **variables,
            "AWS_EXECUTION_ENV": f"AWS_Lambda_{function['Runtime']}",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(function["MemorySize"]),
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self._api.server_port}",
            "AWS_XRAY_CONTEXT_MISSING": "LOG_ERROR",
            "AWS_XRAY_DAEMON_ADDRESS": f"127.0.0.1:{self._xray_daemon.getsockname()[1]}",
            "LAMBDA_TASK_ROOT": str(task),
            "LANG": "en_US.UTF-8",
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "TZ": ":UTC",
        }
        python = toolchain.fetch("python", version=version) / "bin/python"
        with log.open("a") as output:
            # -S leaves out every site-packages, and -B stands for Lambda's read-only files.
            self.process = subprocess.Popen(
                [python, "-S", "-B", "-m", "awslambdaric", function["Handler"]],
                cwd=task,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        threading.Thread(target=self._report_exit, daemon=True).start()

    def _report_exit(self):
        said = f"The runtime exited with {self.process.wait()}."
        self._api.outcomes.put(("error", {"errorType": "Runtime.ExitError", "errorMessage": said}))

    def invoke(self, event):
        trace = f"1-{int(time.time()):08x}-{uuid.uuid4().hex[:24]}"
        headers = {
            "Lambda-Runtime-Aws-Request-Id": uuid.uuid4(),
            "Lambda-Runtime-Deadline-Ms": int((time.time() + self._seconds) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": stack("codebuild").template.reference(f"{self._name}.Arn"),
            "Lambda-Runtime-Trace-Id": f"Root={trace};Parent={uuid.uuid4().hex[:16]};Sampled=1",
        }
        self._api.events.put((headers, json.dumps(event).encode()))
        outcome, body = self._api.outcomes.get()
        if outcome == "error":
            raise FunctionFailed(body["errorType"], body["errorMessage"])
        return body

    def close(self):
        self.process.kill()
        self.process.wait()
        self._api.shutdown()
        self._api.server_close()
        self._xray_daemon.close()


class BuiltFunction(Function):
    """Each outcome is a line of NAME.outcomes, and what the handler prints goes to NAME.log."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._folder = Path(os.environ["UNPACKED_BUNDLES"])
        self._idle = deque()

    def load(self):
        return self._invoke

    def _invoke(self, event, _context):
        try:
            environment = self._idle.pop()
        except IndexError:
            environment = self._cold_start()
        try:
            result = environment.invoke(event)
        except FunctionFailed as failure:
            self._note(f"{failure.kind}: {failure}")
            environment.close()
            raise
        self._note("answered")
        self._idle.append(environment)
        return result

    def _cold_start(self):
        function = stack("codebuild").functions[self.name]
        # Local mode has put the stack's variables, with this platform's addresses, into its own environment.
        variables = {name: os.environ[name] for name in (*function["Environment"]["Variables"], *_LOCAL)}
        task, opt, log = (self._folder / name for name in ("functions", "layer", f"{self.name}.log"))
        environment = ExecutionEnvironment(self.name, function, variables, task, opt, log)
        atexit.register(environment.process.kill)
        return environment

    def _note(self, outcome):
        with (self._folder / f"{self.name}.outcomes").open("a") as file:
            print(outcome, file=file)


if __name__ == "__main__":
    loader.Function = BuiltFunction
    main()

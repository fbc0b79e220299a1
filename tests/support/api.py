"""The API over plain HTTP, in the words that tests use."""

import io
import secrets
import tarfile
from pathlib import Path

from support.platform import eventually, http_client

ENDED = ("done", "error", "rejected", "cancelled")

# A module for every test that is not about a cloud: one object, and outputs that repeat the inputs.
ECHO = """
variable "text" {
  type    = string
  default = "hello"
}
variable "size" {
  type    = number
  default = 1
}
resource "terraform_data" "this" {
  input = "${var.text}:${var.size}"
}
output "text" { value = var.text }
output "stored" { value = terraform_data.this.output }
"""


def unique(prefix="t"):
    return f"{prefix}-{secrets.token_hex(4)}"


def archive(source):
    """A folder, one file's HCL, or files by name."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        if isinstance(source, Path):
            tar.add(source, ".")
        else:
            for name, text in ({"main.tf": source} if isinstance(source, str) else source).items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                tar.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def fields(problem):
    return sorted(error["field"] for error in problem["errors"])


def id_of(thing):
    return thing if isinstance(thing, str) else thing["id"]


class Api:
    """Each verb asserts the status, by default any success, and gives the JSON."""

    def __init__(self, platform, token=None, name="admin"):
        self.platform, self.token, self.name = platform, token or platform.token, name
        self.http = getattr(platform, "http_client", http_client)()
        self.replies = []

    def send(self, method, path, body=None, headers=None, content=None, **query):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        url = f"{self.platform.url}/v1/{path}"
        reply = self.http.request(
            method, url, json=body, content=content, headers=headers, params=query or None
        )
        self.replies.append(reply.content)
        return reply

    def call(self, method, path, body=None, status=None, **options):
        reply = self.send(method, path, body, **options)
        assert reply.status_code == status if status else reply.is_success, (
            f"{reply.status_code} {reply.text[:3000]}"
        )
        return reply.json() if reply.content else None

    def get(self, path, status=None, **options):
        return self.call("GET", path, None, status, **options)

    def post(self, path, body=None, status=None, **options):
        return self.call("POST", path, body, status, **options)

    def patch(self, path, body, status=None, **options):
        return self.call("PATCH", path, body, status, **options)

    def delete(self, path, status=None):
        return self.call("DELETE", path, None, status)

    def all(self, path, **query):
        items, cursor = [], {}
        while True:
            reply = self.send("GET", path, **query, **cursor)
            assert reply.is_success, reply.text
            items += reply.json()["items"]
            if reply.json()["next"] is None:
                return items
            cursor = {"cursor": reply.json()["next"]}

    def person(self, role=None, scope="organization", **fields):
        name = fields.pop("name", unique("p"))
        self.post("principals", {"name": name, **fields})
        if role:
            self.post("grants", {"principal": name, "role": role, "scope": id_of(scope)})
        return Api(self.platform, self.post("tokens", {"principal": name})["token"], name)

    def narrowed(self, **limit):
        """The same principal, with a narrow token."""
        return Api(self.platform, self.post("tokens", {"principal": self.name, **limit})["token"], self.name)

    def upload(self, source):
        upload = self.post("uploads")
        self.http.put(
            upload["url"], content=source if isinstance(source, bytes) else archive(source)
        ).raise_for_status()
        return upload["id"]

    def imported(self, template, label="1"):
        def look():
            version = self.get(f"templates/{template}/versions/{label}")
            return version["status"] != "importing" and version

        return eventually(look, "the import", 600)

    def version(self, template, source=ECHO, label="1", path=None, expect="ready", **body):
        where = {"upload": self.upload(source), **({"path": path} if path else {})}
        self.post(f"templates/{template}/versions", {"version": label, "source": where, **body}, 202)
        version = self.imported(template, label)
        assert version["status"] == expect, version["error"]
        return version

    def template(self, source=ECHO, parents=(), **version):
        """Makes a template with the version "1", or an abstract one for None, and gives its name."""
        name = unique()
        self.post("templates", {"name": name, "parents": list(parents), "abstract": source is None}, 201)
        if source is not None:
            self.version(name, source, **version)
        return name

    def create(self, template, *parents, status=201, **body):
        new = {
            "name": unique("r"),
            "template": template,
            "parents": [id_of(each) for each in parents],
            **body,
        }
        return self.post("resources", new, status)

    def read(self, resource):
        return self.get(f"resources/{id_of(resource)}")

    def edit(self, resource, status=None, **body):
        return self.patch(f"resources/{id_of(resource)}", body, status)

    def start(self, resource, action="provision", status=202, **body):
        return self.post(f"resources/{id_of(resource)}/runs", {"action": action, **body}, status)

    def wait(self, run, *statuses):
        """Until the run has one of the statuses, by default until it waits for a person or has ended."""

        def look():
            found = self.get(f"runs/{id_of(run)}")
            return found["status"] in (*statuses, "approval_pending", *ENDED) and found

        found = eventually(look, f"the run to be {statuses}", 600)
        assert not statuses or found["status"] in statuses, f"{found['status']}: {found['error']}"
        return found

    def plan(self, resource, action="provision", **body):
        return self.wait(self.start(resource, action, **body), "approval_pending")

    def approve(self, run, status=200):
        return self.post(f"runs/{run['id']}/approve", {"plan_digest": run["plan"]["digest"]}, status)

    def finish(self, run, expect="done"):
        """Approves whatever waits, until the run has ended."""
        while (run := self.wait(run))["status"] == "approval_pending":
            self.approve(run)
        assert expect in (None, run["status"]), f"{run['status']}: {run['error']}"
        return run

    def run(self, resource, action="provision", expect="done", **body):
        return self.finish(self.start(resource, action, **body), expect)

    def provisioned(self, template, *parents, **body):
        resource = self.create(template, *parents, **body)
        self.run(resource)
        return self.read(resource)

    def outputs(self, resource):
        return {name: output["value"] for name, output in self.read(resource)["outputs"].items()}

    def logs(self, run):
        text, cursor = "", {}
        while True:
            page = self.get(f"runs/{id_of(run)}/logs", **cursor)
            text += page["text"]
            if page["complete"] or not page["text"]:
                return text
            cursor = {"cursor": page["next"]}

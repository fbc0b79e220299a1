"""A real Gitea in a process of its own."""

import os
import secrets
import socket
import subprocess

from groundplan.adapters.tools import toolchain
from support.api import unique
from support.git_hosts.clone import BRANCH, WRITERS, Clone, address_of
from support.platform import eventually, http_client

_SETTINGS = """
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[queue]
TYPE = channel
[log]
LEVEL = warn
"""


class Gitea:
    kind = "gitea"

    def __init__(self, folder):
        self.folder = folder
        self._password = secrets.token_hex(12)
        self._http = http_client()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self):
        prefix, settings = toolchain.fetch("gitea"), self.folder / "app.ini"
        settings.write_text(_SETTINGS.format(folder=self.folder, port=self._port))
        program = [prefix / "bin" / "gitea", "--config", settings]
        env = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "HOME": str(self.folder)}
        owner = ["--username", "root", "--password", self._password, "--email", address_of("root"), "--admin"]
        for arguments in (["migrate"], ["admin", "user", "create", *owner, "--must-change-password=false"]):
            subprocess.run([*program, *arguments], env=env, check=True, capture_output=True)
        with (self.folder / "log").open("w") as log:
            self._process = subprocess.Popen([*program, "web"], env=env, stdout=log, stderr=log)
        try:
            eventually(self._answers, "Gitea")
            self._add_people()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(60)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as line:
            return line.connect_ex(("127.0.0.1", self._port)) == 0

    def _add_people(self):
        for login in (*WRITERS, "outsider", "groundplan"):
            new = {"username": login, "email": address_of(login), "password": self._password}
            self.call("POST", "admin/users", new | {"must_change_password": False})
        scopes = ["write:repository", "write:issue", "read:user"]
        made = self.call("POST", "users/groundplan/tokens", {"name": "t", "scopes": scopes}, "groundplan")
        self.credentials = {"token": made["sha1"]}

    def send(self, method, path, body=None, login="root"):
        return self._http.request(
            method, f"{self.url}/api/v1/{path}", json=body, auth=(login, self._password)
        )

    def call(self, method, path, body=None, login="root"):
        reply = self.send(method, path, body, login)
        assert reply.is_success, (reply.status_code, reply.text)
        return reply.json() if reply.content else None

    def push_url(self, full_name, login):
        return f"http://{login}:{self._password}@127.0.0.1:{self._port}/{full_name}.git"

    def repository(self, folder, files):
        return GiteaRepository(self, folder, files)


class GiteaRepository:
    def __init__(self, host, folder, files):
        self._host, self._clone, name = host, Clone(folder), unique("infra")
        self.full_name = f"root/{name}"
        self.url = f"{host.url}/{self.full_name}"
        host.call("POST", "user/repos", {"name": name, "private": True, "default_branch": BRANCH})
        for login in (*WRITERS, "groundplan", "outsider"):
            self._call(
                "PUT", f"collaborators/{login}", {"permission": "read" if login == "outsider" else "write"}
            )
        self.commit(BRANCH, files)

    def _call(self, method, path, body=None, login="root"):
        return self._host.call(method, f"repos/{self.full_name}/{path}".rstrip("/"), body, login)

    def _push(self, ref, login, full_name=None):
        self._clone.git("push", "--quiet", self._host.push_url(full_name or self.full_name, login), ref)

    def commit(self, branch, files, author="developer", message="Change it"):
        commit = self._clone.commit_on(branch, files, author, message)
        self._push(branch, "developer" if author == "nobody" else author)
        path = f"repos/{self.full_name}/branches/{branch}"
        eventually(lambda: commit in self._host.send("GET", path).text, "the branch")
        return commit

    def open(self, branch, author="developer", title="A change"):
        return self._call("POST", "pulls", {"head": branch, "base": BRANCH, "title": title}, author)["number"]

    def open_from_fork(self, files):
        fork = self._call("POST", "forks", {}, "outsider")["full_name"]
        commit = self._clone.commit_on("forked", files, "outsider")
        self._push("forked", "outsider", fork)
        return self.open("outsider:forked", "outsider"), commit

    def open_without_branch(self, files):
        """Gitea lets anybody who may read open a pull request by pushing to `refs/for/`."""
        commit = self._clone.commit_on("topic", files, "outsider")
        self._push(f"topic:refs/for/{BRANCH}/topic", "outsider")
        return self._call("GET", "pulls")[0]["number"], commit

    def merge(self, number, by="merger", style="merge"):
        path = f"repos/{self.full_name}/pulls/{number}/merge"
        # It refuses until it has checked the pull request for conflicts.
        eventually(lambda: self._host.send("POST", path, {"Do": style}, by).is_success, "the merge", 60)
        self._clone.git("checkout", "--quiet", BRANCH)
        self._clone.git("pull", "--quiet", "--ff-only", self._host.push_url(self.full_name, by), BRANCH)
        return self._clone.head_of(BRANCH)

    def close(self, number):
        self._call("PATCH", f"pulls/{number}", {"state": "closed"})

    def tag(self, *names):
        for name in names:
            self._clone.git("tag", "-a", "-m", name, name, BRANCH)
        self._push("--tags", "publisher")

    def make_public(self):
        self._call("PATCH", "", {"private": False})

    def comments(self, number):
        """By id."""
        return {each["id"]: each["body"] for each in self._call("GET", f"issues/{number}/comments")}

    def comment(self, number, text, login):
        self._call("POST", f"issues/{number}/comments", {"body": text}, login)

    def delete_comment(self, id):
        self._call("DELETE", f"issues/comments/{id}")

    def statuses(self, commit):
        """Oldest first."""
        found = sorted(self._call("GET", f"statuses/{commit}"), key=lambda each: each["id"])
        return [(each["status"], each["description"]) for each in found]

    def send_webhooks_to(self, url, secret):
        config = {"url": url, "content_type": "json", "secret": secret}
        events = ["push", "pull_request"]
        self._call("POST", "hooks", {"type": "gitea", "active": True, "events": events, "config": config})

    def html_of(self, markdown):
        body = {"Text": markdown, "Mode": "comment", "Context": f"/{self.full_name}"}
        return self._host.send("POST", "markup", body).text

"""A stand-in for GitHub, written from its documentation. Its repositories are real ones, on disk.

It holds GitHub's limits: an App's JWT and its hourly tokens, their permissions, pages of 100, the sizes of a
comment and a status, the archive's redirect, and that more than three tags in a push send no webhook.
"""

import base64
import hmac
import json
import re
import secrets
import subprocess
import threading
import time
from datetime import UTC, datetime
from functools import cache
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from markdown_it import MarkdownIt

from support.api import unique
from support.git_hosts.clone import BRANCH, WRITERS, Clone, address_of
from support.git_server import GIT_ENV
from support.platform import http_client
from support.receiver import Server

APP_ID = 4242
BOT = "groundplan-test[bot]"
_LOGINS = {address_of(login): login for login in (*WRITERS, "outsider")}


@cache
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    plain = serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, *plain).decode()


class Refused(Exception):
    pass


class _Downloads(Server):
    """Another origin, as codeload.github.com is. Its addresses carry their own proof."""

    def __init__(self):
        super().__init__()
        self.files = {}

    def answer(self, call):
        if "authorization" in call.headers:
            return 400, {}, {"message": "The token was passed on to another origin."}
        return 200, {}, self.files.pop(call.path)


class GitHub(Server):
    kind = "github"

    def __init__(self):
        super().__init__()
        self.credentials = {"app_id": str(APP_ID), "private_key": private_key()}
        self.repositories, self.tokens, self.requests, self.manifests = {}, {}, [], {}
        # Each is (a pattern for "METHOD path", a reply), and answers one request in the host's place.
        self.failures = []
        self.downloads = _Downloads()
        self._lock = threading.Lock()
        self._public_key = serialization.load_pem_private_key(private_key().encode(), None).public_key()

    def __enter__(self):
        self.downloads.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.downloads.__exit__()
        super().__exit__()

    def repository(self, folder, files):
        made = GitHubRepository(self, folder, files)
        self.repositories[made.full_name] = made
        return made

    def answer(self, call):
        address = urlsplit(call.path)
        request = f"{call.method} {unquote(address.path).removeprefix('/api/v3')}"
        with self._lock:
            self.requests.append(request)
            if failure := next((each for each in self.failures if re.search(each[0], request)), None):
                self.failures.remove(failure)
                return failure[1]
            try:
                return self._route(call, request, dict(parse_qsl(address.query)))
            except Refused as refusal:
                return refusal.args[0], {}, {"message": refusal.args[1]}

    def _route(self, call, request, query):
        if re.fullmatch(r"POST (/organizations/[\w-]+)?/settings/apps/new", request):
            code, manifest = (
                secrets.token_hex(20),
                json.loads(dict(parse_qsl(call.body.decode()))["manifest"]),
            )
            self.manifests[code] = manifest
            return 302, {"Location": f"{manifest['redirect_url']}?{urlencode({'code': code, **query})}"}, b""
        if "user-agent" not in call.headers:
            raise Refused(403, "A request needs a User-Agent.")
        app = {"id": APP_ID, "slug": "groundplan-test", "html_url": f"{self.url}/apps/groundplan-test"}
        if found := re.fullmatch(r"POST /app-manifests/(.+)/conversions", request):
            if (manifest := self.manifests.pop(found[1], None)) is None:
                raise Refused(404, "Not Found")
            secret = secrets.token_hex(20) if "hook_attributes" in manifest else None
            return 201, {}, app | {"pem": private_key(), "webhook_secret": secret}
        token = call.headers.get("authorization", "").removeprefix("Bearer ")
        if re.fullmatch(r"\w+ (/app.*|/repos/[^/]+/[^/]+/installation)", request):
            self._require_app(token)
            return self._for_app(call, request, app)
        grant = self.tokens.get(token)
        if grant is None or grant["until"] < time.time():
            raise Refused(401, "Bad credentials")
        method, full_name, rest = re.fullmatch(r"(\w+) /repos/([^/]+/[^/]+)(.*)", request).groups()
        if full_name not in self.repositories or full_name.partition("/")[2] not in grant["repositories"]:
            raise Refused(404, "Not Found")
        body = json.loads(call.body or "null")
        return self.repositories[full_name].answer(f"{method} {rest}", query, body, grant["permissions"])

    def _require_app(self, token):
        try:
            claims = jwt.decode(
                token, self._public_key, ["RS256"], issuer=str(APP_ID), options={"require": ["iat"]}
            )
        except jwt.InvalidTokenError:
            raise Refused(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")

    def _for_app(self, call, request, app):
        if request == "GET /app":
            return 200, {}, app
        if request == "POST /app/installations/7/access_tokens":
            # Tokens have no fixed length.
            token, until = f"ghs_{secrets.token_urlsafe(30 + secrets.randbelow(400))}", time.time() + 3600
            self.tokens[token] = json.loads(call.body) | {"until": until}
            return (
                201,
                {},
                {"token": token, "expires_at": f"{datetime.fromtimestamp(until, UTC):%Y-%m-%dT%H:%M:%SZ}"},
            )
        if request.removeprefix("GET /repos/").removesuffix("/installation") in self.repositories:
            return 200, {}, {"id": 7}
        raise Refused(404, "Not Found")


def _page(items, query):
    size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    more = {"Link": '<https://api.github.invalid/next>; rel="next"'} if len(items) > size * number else {}
    return 200, more, items[size * (number - 1) : size * number]


class GitHubRepository:
    def __init__(self, host, folder, files):
        self._host, self._clone = host, Clone(folder)
        self.full_name = f"example/{unique('infra')}"
        self.url = f"{host.url}/{self.full_name}"
        self._is_private, self._webhook, self._ids = True, None, count(1)
        self._pulls, self._comments, self._statuses = {}, {}, {}
        self.commit(BRANCH, files)

    # What a test does.

    def commit(self, branch, files, author="developer", message="Change it"):
        commit = self._clone.commit_on(branch, files, author, message)
        self._deliver("push", ref=f"refs/heads/{branch}")
        return commit

    def open(self, branch, author="developer", title="A change", is_fork=False):
        number = len(self._pulls) + 1
        self._pulls[number] = {
            "branch": branch,
            "author": author,
            "title": title,
            "is_fork": is_fork,
            "state": "open",
        }
        self._deliver("pull_request", action="opened")
        return number

    def open_from_fork(self, files):
        commit = self._clone.commit_on("forked", files, "outsider")
        return self.open("forked", "outsider", is_fork=True), commit

    def merge(self, number, by="merger", style="merge"):
        pull, git = self._pulls[number], self._clone.git
        branch, commits = pull["branch"], self._commits(BRANCH, pull["branch"])
        git("checkout", "--quiet", BRANCH)
        if style == "merge":
            git("merge", "--quiet", "--no-ff", "-m", f"Merge pull request #{number}", branch)
        elif style == "rebase":
            git("cherry-pick", *(each["sha"] for each in commits))
        else:
            git("merge", "--quiet", "--squash", branch)
            self._clone.commit_on(BRANCH, {}, pull["author"], f"{pull['title']} (#{number})")
        pull |= {
            "state": "closed",
            "merged_by": by,
            "merged_as": self._clone.head_of(BRANCH),
            "commits": commits,
        }
        self._deliver("pull_request", action="closed")
        self._deliver("push", ref=f"refs/heads/{BRANCH}")
        return pull["merged_as"]

    def close(self, number):
        self._pulls[number]["state"] = "closed"
        self._deliver("pull_request", action="closed")

    def tag(self, *names):
        for name in names:
            self._clone.git("tag", "-a", "-m", name, name, BRANCH)
        for name in names if len(names) <= 3 else ():
            self._deliver("push", ref=f"refs/tags/{name}")

    def rewind(self):
        """A forced push that takes the branch's last commit back."""
        self._clone.git("checkout", "--quiet", BRANCH)
        self._clone.git("reset", "--quiet", "--hard", "HEAD~")

    def make_public(self):
        self._is_private = False

    def comments(self, number):
        return {id: each["body"] for id, each in self._comments.items() if each["number"] == number}

    def comment(self, number, text, login):
        id = next(self._ids)
        self._comments[id] = {"id": id, "number": number, "body": text, "user": {"login": login}}
        return self._comments[id]

    def delete_comment(self, id):
        del self._comments[id]

    def statuses(self, commit):
        return self._statuses.get(commit, [])

    def send_webhooks_to(self, url, secret):
        self._webhook = url, secret

    def html_of(self, markdown):
        return MarkdownIt("commonmark").render(markdown)

    def _deliver(self, event, **payload):
        if self._webhook:
            url, secret = self._webhook
            body = json.dumps(payload | {"repository": {"full_name": self.full_name}}).encode()
            signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
            headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
            http_client().post(url, content=body, headers=headers | {"Content-Type": "application/json"})

    # What its API answers.

    def answer(self, request, query, body, permissions):
        for pattern, permission, level, answer in (
            (r"GET ", "metadata", "read", self._facts),
            (r"GET /branches/(.+)", "contents", "read", self._branch),
            (r"GET /tags", "metadata", "read", self._tags),
            (r"GET /compare/(\w+)\.\.\.(\w+)", "contents", "read", self._compare),
            (r"GET /git/trees/(\w+)", "contents", "read", self._tree),
            (r"GET /git/blobs/(\w+)", "contents", "read", self._blob),
            (r"GET /tarball/(\w+)", "contents", "read", self._tarball),
            (r"GET /pulls", "pull_requests", "read", self._open_pulls),
            (r"GET /pulls/(\d+)", "pull_requests", "read", self._one_pull),
            (r"GET /pulls/(\d+)/commits", "pull_requests", "read", self._commits_of_pull),
            (r"GET /commits/(\w+)/pulls", "pull_requests", "read", self._pulls_of_commit),
            (r"GET /issues/(\d+)/comments", "pull_requests", "read", self._list_comments),
            (r"POST /issues/(\d+)/comments", "pull_requests", "write", self._add_comment),
            (r"PATCH /issues/comments/(\d+)", "pull_requests", "write", self._edit_comment),
            (r"POST /statuses/(\w+)", "statuses", "write", self._add_status),
        ):
            if found := re.fullmatch(pattern, request):
                if permissions.get(permission) not in (level, "write"):
                    raise Refused(403, "Resource not accessible by integration")
                return answer(body or query, *found.groups())
        raise Refused(404, "Not Found")

    def _git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self._clone.folder, env=GIT_ENV, capture_output=True)
        if done.returncode:
            raise Refused(404, "Not Found")
        return done.stdout

    def _facts(self, _):
        return 200, {}, {"full_name": self.full_name, "default_branch": BRANCH, "private": self._is_private}

    def _branch(self, _, name):
        return (
            200,
            {},
            {"commit": {"sha": self._git("rev-parse", "--verify", f"refs/heads/{name}").decode().strip()}},
        )

    def _tags(self, query):
        lines = self._git("for-each-ref", "--format=%(refname:short) %(*objectname)", "refs/tags").decode()
        return _page(
            [{"name": name, "commit": {"sha": sha}} for name, sha in map(str.split, lines.splitlines())],
            query,
        )

    def _commits(self, base, head):
        log = self._git("log", "--reverse", "-z", "--format=%H|%P|%ae|%B", f"{base}..{head}").decode()
        return [
            {
                "sha": sha,
                "parents": [{"sha": each} for each in parents.split()],
                "author": {"login": _LOGINS[address]} if address in _LOGINS else None,
                "commit": {"message": message.strip()},
            }
            for sha, parents, address, message in (each.split("|", 3) for each in log.split("\0") if each)
        ]

    def _compare(self, query, base, head):
        commits = self._commits(base, head)
        status, headers, page = _page(commits, query)
        return status, headers, {"total_commits": len(commits), "commits": page}

    def _tree(self, _, sha):
        items = []
        for line in filter(None, self._git("ls-tree", "-l", "-z", sha).decode().split("\0")):
            mode, type, id, size, path = line.split(maxsplit=4)
            items.append(
                {"path": path, "mode": mode, "type": type, "sha": id}
                | ({} if size == "-" else {"size": int(size)})
            )
        return 200, {}, {"tree": items, "truncated": False}

    def _blob(self, _, sha):
        return (
            200,
            {},
            {
                "encoding": "base64",
                "content": base64.encodebytes(self._git("cat-file", "blob", sha)).decode(),
            },
        )

    def _tarball(self, _, commit):
        path, top = f"/{secrets.token_hex(8)}", f"{self.full_name.replace('/', '-')}-{commit[:7]}/"
        self._host.downloads.files[path] = self._git("archive", "--format=tar.gz", f"--prefix={top}", commit)
        return 302, {"Location": self._host.downloads.url + path}, b""

    def _pull(self, number):
        """As lists give it, which is without `merged_by`."""
        pull = self._pulls[number]
        head = {
            "ref": pull["branch"],
            "sha": self._clone.head_of(pull["branch"]),
            "repo": {"id": 1 + pull["is_fork"]},
        }
        return {
            "number": number,
            "title": pull["title"],
            "html_url": f"{self.url}/pull/{number}",
            "user": {"login": pull["author"]},
            "head": head,
            "base": {"ref": BRANCH, "repo": {"id": 1}},
            "merged_at": "2026-01-01T00:00:00Z" if "merged_as" in pull else None,
            "merge_commit_sha": pull.get("merged_as"),
        }

    def _open_pulls(self, query):
        numbers = [
            number for number in reversed(self._pulls) if self._pulls[number]["state"] == query["state"]
        ]
        status, headers, page = _page(numbers if query["base"] == BRANCH else [], query)
        return status, headers, list(map(self._pull, page))

    def _one_pull(self, _, number):
        by = self._pulls[int(number)].get("merged_by")
        return 200, {}, self._pull(int(number)) | {"merged_by": by and {"login": by}}

    def _commits_of_pull(self, query, number):
        return _page(self._pulls[int(number)]["commits"][:250], query)

    def _pulls_of_commit(self, query, commit):
        return _page(
            [self._pull(number) for number, each in self._pulls.items() if each.get("merged_as") == commit],
            query,
        )

    def _list_comments(self, query, number):
        return _page([each for each in self._comments.values() if each["number"] == int(number)], query)

    def _add_comment(self, body, number):
        return 201, {}, self.comment(int(number), _comment_text(body), BOT)

    def _edit_comment(self, body, id):
        if int(id) not in self._comments:
            raise Refused(404, "Not Found")
        self._comments[int(id)]["body"] = _comment_text(body)
        return 200, {}, self._comments[int(id)]

    def _add_status(self, body, commit):
        earlier = self._statuses.setdefault(commit, [])
        if (
            len(body["description"]) > 140
            or len(earlier) >= 1000
            or body["state"] not in ("error", "failure", "pending", "success")
        ):
            raise Refused(422, "Validation Failed")
        earlier.append((body["state"], body["description"]))
        return 201, {}, body


def _comment_text(body):
    if len(body["body"]) > 65_535:
        raise Refused(422, "Body is too long")
    return body["body"]

"""The `hub` fixture."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http
from transformers.utils import hub as transformers_hub

TOKEN = "made-up-token"
LARGE = 50_000  # bytes, from which a file goes through LFS


class Hub(ThreadingHTTPServer):
    """Enough of the Hub's protocol to push a model and load it back."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.branches = {}, {}, []
        self.drops = None  # a pattern of the paths whose requests get no answer
        self.forbids = {}  # a pattern of the paths that get a 403, and the reason given


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        hub, path = self.server, urlsplit(self.path).path
        if hub.drops and re.search(hub.drops, path):
            return None
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "PUT":  # storage, whose addresses are signed instead
            assert path == "/" + hashlib.sha256(self.body).hexdigest()
            hub.large_files[path[1:]] = self.body
            return self.send({})
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.send({"error": "Invalid credentials"}, 401)
        for pattern, reason in hub.forbids.items():
            if re.search(pattern, path):
                return self.send({"error": reason} if reason else {}, 403)
        if path == "/api/repos/create":
            return self.create(**json.loads(self.body))
        if path == "/api/validate-yaml":
            return self.send({})
        route = re.match(r"(?:/api/models)?/([\w-]+/[\w-]+)(?:\.git)?/?(\w*)/?[^/]*/?(.*)", path)
        if not route or route[1] not in hub.repos:
            return self.send({}, 404, {"X-Error-Code": "RepoNotFound"})
        return getattr(self, route[2] or "revision")(hub.repos[route[1]], route[3])

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def create(self, name, organization, visibility="public", **others):
        repo_id = f"{organization or 'me'}/{name}"
        repo = SimpleNamespace(id=repo_id, private=visibility == "private", files={}, commits=[])
        is_new = self.server.repos.setdefault(repo_id, repo) is repo
        self.send({"url": f"{self.server.url}/{repo_id}"}, 200 if is_new else 409)

    def revision(self, repo, rest):
        names = [{"rfilename": name} for name in repo.files]
        self.send({"id": repo.id, "private": repo.private, "sha": sha(repo), "siblings": names})

    def tree(self, repo, folder):
        files = [] if folder else repo.files.items()
        self.send([{"type": "file", "path": n, "size": len(b), "oid": digest(b)} for n, b in files])

    def resolve(self, repo, name):
        headers = {"X-Repo-Commit": sha(repo)}
        if name not in repo.files:
            return self.send({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        return self.send(repo.files[name], 200, headers | {"ETag": digest(repo.files[name])})

    def branch(self, repo, rest):
        """Every branch has the same files here."""
        self.server.branches.append(self.path.rpartition("/")[2])
        self.send({})

    def refs(self, repo, rest):
        self.send({"branches": [], "converts": [], "tags": []})

    def preupload(self, repo, rest):
        files = json.loads(self.body)["files"]
        for file in files:
            file.update(shouldIgnore=False, uploadMode="lfs" if file["size"] > LARGE else "regular")
        self.send({"files": files})

    def info(self, repo, rest):
        objects = json.loads(self.body)["objects"]
        for one in objects:
            one["actions"] = {"upload": {"href": f"{self.server.url}/{one['oid']}"}}
        self.send({"objects": objects})

    def commit(self, repo, rest):
        header, *files = (json.loads(line)["value"] for line in self.body.splitlines())
        self.server.last_commit = SimpleNamespace(path=self.path, **header)
        for file in files:
            if file.keys() == {"path"}:
                del repo.files[file["path"]]
                continue
            large = self.server.large_files.get(file.get("oid"))
            repo.files[file["path"]] = large or base64.b64decode(file["content"])
        repo.commits.append(header["summary"])
        url = f"{self.server.url}/{repo.id}/commit/{sha(repo)}"
        request = f"{self.server.url}/{repo.id}/discussions/1"
        self.send({"commitUrl": url, "commitOid": sha(repo), "pullRequestUrl": request})

    def send(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()


def sha(repo):
    return digest(repr([repo.id, repo.commits]).encode())


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback Hub, which this process and its children take for the real one."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    variables = {
        "HF_ENDPOINT": server.url,
        "HF_TOKEN": TOKEN,
        "HF_HOME": str(tmp_path / "home"),
        "HF_HUB_CACHE": str(tmp_path / "home" / "hub"),
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_OFFLINE": "0",
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    # This process has already read those.
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": variables["HF_HUB_CACHE"],
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
    monkeypatch.setattr(transformers_hub, "_hf_api", None, raising=False)
    monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=lambda seconds: None))

    def stay_on_loopback(request):
        if not str(request.url).startswith(server.url + "/"):
            pytest.fail(f"A request was about to leave for {request.url}")

    def client():
        made = _http.default_client_factory()
        made.event_hooks["request"].insert(0, stay_on_loopback)
        return made

    huggingface_hub.set_client_factory(client)
    yield server
    huggingface_hub.set_client_factory(_http.default_client_factory)
    server.shutdown()
    server.server_close()

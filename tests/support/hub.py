"""A made-up model hub on loopback, for the faults that the real one will not produce on demand."""

import hashlib
import json
import re
import socket
import struct
from urllib.parse import unquote, urlsplit

from tests.support.http import Handler, Server


class Hub(Server):
    """Serves one model. It also answers as an HTTP proxy in front of itself."""

    def __init__(self, repo, files):
        super().__init__(_Handler)
        self.repo, self.files = repo, files
        self.gated_token = None
        self.claimed_sizes = {}
        self.stall_after = None  # bytes of a large file, after which the transfer hangs
        self.corrupt = False
        self.ignores_ranges = False
        self.faults = {}  # for a part of a path, what its next requests meet: a status, or a name from `reply`
        self.requests = []  # (path, Range header)

    @property
    def commit(self):
        return hashlib.sha1(b"".join(self.files.values())).hexdigest()

    def env(self, cache):
        return {"HF_ENDPOINT": self.url, "HF_HOME": cache, "HF_HUB_CACHE": None, "HF_TOKEN": None}

    def entry(self, name):
        content = self.files[name]
        size = self.claimed_sizes.get(name, len(content))
        entry = {"type": "file", "path": name, "size": size, "oid": hashlib.sha1(content).hexdigest()}
        if name.endswith((".safetensors", ".gguf")):
            entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": size, "pointerSize": 134}
        return entry


class _Handler(Handler):
    def reply(self, status, body, headers=()):
        fault = next((left.pop(0) for part, left in self.server.faults.items() if part in self.path and left), None)
        if isinstance(fault, int):
            return super().reply(fault, "{}", {"Retry-After": 1} if fault == 429 else {})
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if fault == "silence":
            return self.server.closing.wait(60)
        if fault == "half":
            return super().reply(status, body[: len(body) // 2], {**dict(headers), "Content-Length": len(body)})
        if fault == "half-without-length":
            self.send_response(status)
            self.end_headers()
            return self.wfile.write((body.encode() if isinstance(body, str) else body)[: len(body) // 2])
        return super().reply(status, body, headers)

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append((self.path, self.headers["Range"]))
        if match := re.fullmatch(f"/api/models/{hub.repo}/revision/(.+)", path):
            if match[1] in ("main", hub.commit):
                return self.reply(200, json.dumps({"id": hub.repo, "sha": hub.commit}))
            return self.reply(404, "{}", {"X-Error-Code": "RevisionNotFound"})
        if path == f"/api/models/{hub.repo}/tree/{hub.commit}":
            return self.reply(200, json.dumps([hub.entry(name) for name in hub.files]))
        if match := re.fullmatch(f"/{hub.repo}/resolve/{hub.commit}/(.+)", path):
            return self.send_file(hub, hub.files[match[1]])
        return self.reply(404, "{}", {"X-Error-Code": "RepoNotFound"})

    def send_file(self, hub, content):
        if hub.gated_token and self.headers["Authorization"] != f"Bearer {hub.gated_token}":
            return self.reply(403, "{}", {"X-Error-Code": "GatedRepo"})
        if hub.corrupt:
            content = content[:-1] + bytes([content[-1] ^ 1])
        if not hub.ignores_ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            start, end = int(span[1]), min(int(span[2] or len(content)), len(content) - 1)
            return self.reply(206, content[start : end + 1], {"Content-Range": f"bytes {start}-{end}/{len(content)}"})
        if hub.stall_after and len(content) > hub.stall_after:
            self.reply(200, content[: hub.stall_after], {"Content-Length": len(content)})
            return hub.closing.wait(60)
        return self.reply(200, content)

"""Small stand-ins for the pretrained weights, and a local server that answers as the hub does."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from landmark_studio.locate.backbone import weights

CONTENT = bytes(range(256)) * 12_000


@pytest.fixture
def small_weights(monkeypatch):
    """Makes the program expect these 3 MB as its weights."""
    monkeypatch.setattr(weights, "SIZE", len(CONTENT))
    monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    return CONTENT


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", weights.REVISION)
        self.send_header("ETag", f'"{weights.SHA256}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        half = len(self.server.content) // 2
        self.wfile.write(self.server.content[:half])
        self.server.flowing.wait()
        self.wfile.write(self.server.content[half:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(small_weights, monkeypatch, tmp_path):
    """The server. It stalls half way through a file while its event `flowing` is clear."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.content = [], 200, small_weights
    server.handle_error = lambda *arguments: None  # a cancelled client hangs up
    server.flowing = threading.Event()
    server.flowing.set()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield server
    server.flowing.set()
    server.shutdown()
    server.server_close()
    thread.join()

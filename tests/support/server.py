"""The server on a free loopback port, in a thread. A module takes `from support.server import serve`."""

import http.client
import json
import threading
import time
from dataclasses import dataclass

import pytest

from pytest_ragweights.web.server import create_app, listen, server_for


def until(find):
    """What `find` returns, once that is true."""
    deadline = time.monotonic() + 240
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """Sends paths and headers exactly as given, and follows no redirect."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, headers=None):
        """A dict or list goes as JSON, bytes as they are, and an iterator of bytes in chunks."""
        sent = {} if body is None else {"Content-Type": "application/json"}
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=240)
        try:
            connection.request(method, path, body, sent | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode(errors="replace"))
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def ended(self, job_url):
        return until(lambda: (job := self.get(job_url).json)["status"] != "pending" and job)


class Served(Client):
    def __init__(self, folder, **options):
        self._server = server_for(create_app(folder, **options))
        self._listener = listen("127.0.0.1", 0)
        super().__init__(self._listener.getsockname()[1])
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive(), "the server did not start"
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()


@pytest.fixture
def serve(project):
    """`serve()` serves the project, `serve(folder, token=...)` anything else. Each is stopped at the end."""
    started = []

    def start(folder=None, **options):
        started.append(Served(folder or project.path, **options))
        return started[-1]

    yield start
    for served in started:
        served.stop()

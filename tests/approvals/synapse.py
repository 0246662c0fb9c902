"""A real Matrix server on loopback, from a virtual environment of its own."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote

import pytest
import requests
import yaml

from tests.harness import until


class User:
    def __init__(self, url, name):
        self._url, self.token = f"{url}/_matrix/client", None
        account = {"username": name, "password": token_hex(), "auth": {"type": "m.login.dummy"}}
        made = self.call("POST", "v3/register", account)
        self.id, self.token = made["user_id"], made["access_token"]

    def call(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        answer = requests.request(method, f"{self._url}/{path}", json=body, headers=headers)
        assert answer.ok, answer.text
        return answer.json()

    def send(self, room, kind, content):
        return self.call("PUT", f"v3/rooms/{quote(room)}/send/{kind}/{token_hex()}", content)

    def react(self, room, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event["event_id"], "key": key}
        return self.send(room, "m.reaction", {"m.relates_to": relation})

    def timeline(self, room):
        return self.call("GET", f"v3/rooms/{quote(room)}/messages?dir=f&limit=500")["chunk"]


class Synapse:
    def __init__(self, python, folder):
        self._folder = folder
        self._command = [python, "-m", "synapse.app.homeserver", "-c", "server.yaml"]
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        settings = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": "server.db"}},
            "signing_key_path": "server.key",
            "media_store_path": "media",
            "macaroon_secret_key": token_hex(),
            "report_stats": False,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            # Every test registers its users from one address. All other limits are the defaults.
            "rc_registration": {"per_second": 1000, "burst_count": 1000},
        }
        (folder / "server.yaml").write_text(yaml.safe_dump(settings))

    def start(self):
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, stdout=log, stderr=log
            )
        until(self._is_up, patience=240)

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health").ok

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def user(self, name):
        return User(self.url, f"{name}-{token_hex(3)}")


@contextmanager
def synapse_server(folder):
    default = Path(__file__).resolve().parents[2] / ".venv-synapse"
    python = Path(os.environ.get("REMEDIATOR_SYNAPSE", default)).absolute() / "bin" / "python"
    if not python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Synapse is not in {python.parent}")
    server = Synapse(python, folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()

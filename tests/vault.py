"""A real HashiCorp Vault on loopback, which is fetched from conda-forge once."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote

import pytest
import requests
from filelock import FileLock
from platformdirs import user_cache_path

from tests.harness import PATIENCE, free_port, until


def find_vault():
    prefix = user_cache_path("remediator", ensure_exists=True) / "vault"
    # Written last, so that an interrupted fetch is begun again.
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(prefix))
            except Exception as error:  # rattler's errors have no common base class.
                stop = pytest.fail if os.environ.get("CI") else pytest.skip
                stop(f"Cannot fetch Vault from conda-forge: {error}")
            complete.touch()
    return next(path for path in prefix.glob("**/bin/vault*") if path.stem == "vault")


async def _install(prefix):
    import rattler

    platforms = [rattler.Subdir.current(), "noarch"]
    present = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        ["conda-forge"], ["vault >=1.15"], platforms=platforms, virtual_packages=present
    )
    await rattler.install(records, prefix, show_progress=False)


class Vault:
    """It begins with a KV engine of version 2 at `secret/`."""

    def __init__(self, url, token, ca):
        self.url, self.token, self.ca = url, token, ca
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.headers["X-Vault-Token"] = token

    def call(self, method, path, **body):
        """A request to its API, as the root."""
        answer = self._http.request(
            method, f"{self.url}/v1/{path}", json=body, timeout=PATIENCE, verify=self.ca or True
        )
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    def put(self, name, /, **fields):
        """Write `secret/NAME`, which a site reads as `${STORE:secret/NAME#FIELD}`."""
        self.call("POST", f"secret/data/{quote(name)}", data=fields)

    def policy(self, *paths):
        """The name of a new policy that may read these paths."""
        rules = "\n".join(f'path "{path}" {{ capabilities = ["read"] }}' for path in paths)
        self.call("PUT", f"sys/policies/acl/{(name := token_hex(4))}", policy=rules)
        return name

    def new_token(self, *paths):
        return self.call("POST", "auth/token/create", policies=[self.policy(*paths)])["auth"][
            "client_token"
        ]

    def approle(self, *paths, mount="approle", **options):
        """The `role_id` and `secret_id` of a new role that may read these paths."""
        if f"{mount}/" not in self.call("GET", "sys/auth")["data"]:
            self.call("POST", f"sys/auth/{mount}", type="approle")
        role = f"auth/{mount}/role/{token_hex(4)}"
        self.call("POST", role, token_policies=[self.policy(*paths)], **options)
        return {
            "role_id": self.call("GET", f"{role}/role-id")["data"]["role_id"],
            "secret_id": self.call("POST", f"{role}/secret-id")["data"]["secret_id"],
        }

    def store(self, **keys):
        """An entry for `secrets`. Unless `keys` give a login, its role may read `secret/`."""
        if not {"token", "approle"} & keys.keys():
            keys["approle"] = self.approle("secret/data/*")
        return {"vault": {"url": self.url, **({"ca": self.ca} if self.ca else {}), **keys}}

    def is_ready(self):
        with suppress(OSError, AssertionError):
            return self.call("GET", "secret/config")
        return False


@contextmanager
def vault_server(*, tls=False):
    """With `tls`, it has a certificate from an authority of its own, whose file is `ca`."""
    program, token, address = find_vault(), token_hex(12), f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home:
        command = [program, "server", "-dev", "-dev-no-store-token"]
        command += [f"-dev-root-token-id={token}", f"-dev-listen-address={address}"]
        command += ["-dev-tls", f"-dev-tls-cert-dir={home}"] if tls else []
        own = dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], home)
        own |= {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        log = Path(home, "log")
        with (
            log.open("w") as out,
            subprocess.Popen(command, cwd=home, env=own, stdout=out, stderr=out) as process,
        ):
            try:
                ca = str(Path(home, "vault-ca.pem")) if tls else None
                server = Vault(f"{'https' if tls else 'http'}://{address}", token, ca)
                until(lambda: process.poll() is not None or server.is_ready())
                assert process.poll() is None, log.read_text()
                yield server
            finally:
                process.kill()

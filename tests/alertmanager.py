"""Real Alertmanagers on loopback, alone or as a cluster, which send everything to one webhook."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from remediator.model.times import iso
from tests.harness import PATIENCE, free_port, until


class Alertmanager:
    def __init__(self, port, log):
        self.url, self._log = f"http://127.0.0.1:{port}", log
        self._http = requests.Session()
        self._http.trust_env = False

    def fire(self, name, annotations=None, started_at=None, **labels):
        """Tell it of an alert, as Prometheus would. Returns the alert, for `resolve` and `send`."""
        alert = firing(name, annotations, started_at, **labels)
        self.send(alert)
        return alert

    def resolve(self, *alerts):
        ended = iso(time.time(), "milliseconds")
        self.send(*(alert | {"endsAt": ended} for alert in alerts))

    def send(self, *alerts):
        sent = self._http.post(f"{self.url}/api/v2/alerts", json=alerts, timeout=PATIENCE)
        assert sent.ok, sent.text

    @property
    def log(self):
        return self._log.read_text()

    @property
    def accepted(self):
        """How many of its requests to the webhook were answered with success."""
        return self._count("notification_requests_total") - self.failed

    @property
    def failed(self):
        return self._count("notification_requests_failed_total")

    def _count(self, metric):
        text = self._http.get(f"{self.url}/metrics", timeout=PATIENCE).text
        samples = (x for family in text_string_to_metric_families(text) for x in family.samples)
        return int(sum(x.value for x in samples if x.name == f"alertmanager_{metric}"))

    def is_ready(self, peers):
        with suppress(requests.ConnectionError):
            cluster = self._http.get(f"{self.url}/api/v2/status", timeout=PATIENCE).json()[
                "cluster"
            ]
            return not peers or (cluster["status"], len(cluster["peers"])) == ("ready", peers)
        return False


def firing(name, annotations=None, started_at=None, **labels):
    return {
        "labels": {"alertname": name, **labels},
        "annotations": annotations or {},
        "startsAt": iso(started_at or time.time(), "milliseconds"),
        "endsAt": iso(time.time() + 3600),
    }


def settings(base, token, route=None, **webhook):
    """Alertmanager's file. `base` is the console's address, and the times are short."""
    webhook |= {
        "url": f"{base}/api/v1/alerts/alertmanager",
        "http_config": {"authorization": {"credentials": token}},
    }
    times = {"group_wait": "0s", "group_interval": "1s", "repeat_interval": "1h"}
    return {
        "route": {"receiver": "remediator", "group_by": ["alertname"], **times, **(route or {})},
        "receivers": [{"name": "remediator", "webhook_configs": [webhook]}],
    }


@contextmanager
def alertmanager(base, token, route=None, **webhook):
    """One Alertmanager. `route` and `webhook` add keys to its route and its webhook."""
    with started(settings(base, token, route, **webhook)) as one:
        yield one


@contextmanager
def alertmanager_pair(base, token, route=None, **webhook):
    """Two that gossip, and so send most notifications only once. Tell each of every alert."""
    config, gossip = settings(base, token, route, **webhook), []
    with ExitStack() as stack:
        pair = []
        for _ in range(2):
            own = f"127.0.0.1:{free_port()}"
            flags = [f"--cluster.{x}-address={own}" for x in ("listen", "advertise")]
            flags += ["--cluster.gossip-interval=20ms", "--cluster.peer-timeout=1s", *gossip]
            pair.append(stack.enter_context(started(config, flags)))
            gossip.append(f"--cluster.peer={own}")
        until(lambda: all(each.is_ready(peers=2) for each in pair))
        yield pair


@contextmanager
def started(config, flags=("--cluster.listen-address=",)):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Alertmanager is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
        command = [program, "--config.file=alertmanager.yml", "--storage.path=data", *flags]
        command.append(f"--web.listen-address=127.0.0.1:{port}")
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        ):
            try:
                server = Alertmanager(port, folder / "log")
                until(lambda: process.poll() is not None or server.is_ready(peers=0))
                assert process.poll() is None, server.log
                yield server
            finally:
                process.kill()

"""`daemon`, and its log, which holds its warnings and every audit record."""

import json
import logging
import signal
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from remediator.cli.common import DEFAULT_CONFIG, Config, explaining, with_cause
from remediator.model.text import one_line
from remediator.model.times import iso

if TYPE_CHECKING:
    from remediator.common.background import Job
    from remediator.engine.controller import Controller

log = logging.getLogger("remediator")


def daemon(
    config: Config = DEFAULT_CONFIG,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also log debugging detail.")
    ] = False,
    json_logs: Annotated[
        bool, typer.Option("--json-logs", help="Write the log as JSON Lines.")
    ] = False,
) -> None:
    """Watch the nodes, and run the playbooks whose triggers match.

    On SIGTERM or Ctrl-C, the daemon lets each change that has begun finish, and then stops.
    """
    from remediator.config.load import load_site
    from remediator.daemon import process
    from remediator.daemon.daemon import Daemon
    from remediator.store.database import Unusable

    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if json_logs else _Lines())
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    process.allow_many_files()
    process.use_one_heap()
    try:
        running = Daemon(config)
    except Unusable as error:
        raise with_cause(load_site(config), str(error)) from None
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: running.stop())
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: running.reload())
    with ExitStack() as stack:
        stack.enter_context(explaining(running.controller.site, running.controller.db))
        stack.callback(_log_audit(running.controller).stop, 2)
        if web := running.controller.site.settings.web:
            from remediator.web.server import serving

            stack.enter_context(serving(running.controller))
            log.info("The console is at %s. `remediate login NAME` signs you in.", web.base)
        running.run()
    log.info("Stopped.")


def _log_audit(controller: "Controller") -> "Job":
    from remediator.common.background import Job
    from remediator.store import audit

    db = controller.db
    with db.read() as tx:
        seen = audit.head(tx)[0]

    def follow() -> float:
        nonlocal seen
        with db.read() as tx:
            for record in audit.search(tx, after=seen):
                seen = record["seq"]
                about = {key: record[key] for key in ("seq", "kind", "node", "incident", "run")}
                log.info("%s", record["summary"], extra={"about": about})
        return 0.5

    name = "Logging audit records"
    job = Job(controller.supervisor, name, follow, wait=db.wait, gives_way=True, last=follow)
    return job.start()


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        about = getattr(record, "about", {})
        tags = [about.get("kind", record.levelname.lower()), about.get("node"), about.get("run")]
        text = one_line(record.message, 2000)
        return f"{iso(record.created)} {' '.join(filter(None, tags))}: {text}"


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = iso(record.created, "milliseconds")
        line = {"at": at, "level": record.levelname.lower(), "message": super().format(record)}
        return json.dumps(line | getattr(record, "about", {}))

"""Keeps controllers running, and kills, freezes or cuts them off as they pass each phase."""

import multiprocessing
import os
import random
import signal
import socketserver
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from remediator.ladder.state_machine import MOST_PLANS
from tests.chaos.controller import CALLS, COMMITS, CUT, EXPIRY, PRESUMED_DEAD, STARTED, serve

# `drop` breaks a connection to a node. `cut` breaks one to the database: before a commit it undoes
# the transaction, and after one it loses the answer. `failover` kills PostgreSQL's primary.
KINDS = {"kill": 4, "drop": 5, "freeze": 1, "cut": 5, "failover": 8}
# A controller that is forked ready takes the place of a killed one seconds sooner.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.chaos.controller", "remediator.daemon.daemon"])


class Faults:
    """`choose(moment, phase, place)` may replace chance: it returns a kind of fault, or None.

    `pair` is the site's database, if that is a primary with a standby. `most_plans` is how many of
    a step's attempts may be voided.
    """

    def __init__(
        self,
        site,
        lab,
        controllers,
        seed,
        rate,
        choose=None,
        receipts=True,
        pair=None,
        most_plans=MOST_PLANS,
    ):
        self.made = Counter()
        self.on = True
        self.shells_of_the_dead = set()
        self._count, self._rate = controllers, rate
        self._endpoints = [server.endpoint for server in lab.servers.values()]
        self._chance = random.Random(seed)
        self._choose = choose or self._by_chance
        self._lock = threading.RLock()
        self._processes = {}
        self._started = set()
        self._frozen = {}
        self._armed = []
        self._pair, self._failover = pair, None
        self._administrator = ThreadPoolExecutor(1, "failover")
        self._log = (site.folder / "controllers.log").open("ab")
        faults = self

        class Report(socketserver.StreamRequestHandler):
            def handle(self):
                words = self.rfile.readline().decode().split()
                if words and faults._reached(int(words[0]), *words[1:]) == "cut":
                    self.wfile.write(CUT)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Report)
        self._arguments = (site.config, self._server.server_address[1], receipts, most_plans)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        for endpoint in self._endpoints:
            endpoint.hooks.append(self._on_request)
        self.tend()
        return self

    def __exit__(self, *_):
        self.on = False
        self._administrator.shutdown()
        for process in self._processes.values():
            process.kill()
            process.join()
        self._server.shutdown()
        self._server.server_close()
        self._log.close()

    def tend(self):
        """Replace the dead and wake the frozen."""
        with self._lock:
            if self._failover and self._failover.done():
                self._failover.result()
                self._failover = None
            for pid, process in list(self._processes.items()):
                if not process.is_alive():
                    killed = process.exitcode == -signal.SIGKILL
                    assert killed or self._may_fail_to_start(pid), "a controller died by itself"
                    del self._processes[pid]
                    self._frozen.pop(pid, None)
            for pid, wake_at in list(self._frozen.items()):
                if time.monotonic() > wake_at or not self.on:
                    os.kill(pid, signal.SIGCONT)
                    del self._frozen[pid]
            while len(self._processes) < self._count:
                process = _FORKS.Process(target=serve, args=self._arguments)
                process.start()
                self._processes[process.pid] = process

    def stop_cleanly(self):
        with self._lock:
            self.on = False
        self.tend()
        if self._failover:
            self._failover.result()
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            process.join(120)
            # One that is still starting has no handler yet, and nothing to finish.
            assert process.exitcode in (0, -signal.SIGTERM) or self._may_fail_to_start(process.pid)

    def _may_fail_to_start(self, pid):
        """A daemon that starts during a failover finds no database, and exits."""
        return pid not in self._started and any(kind == "failover" for kind, *_ in self.made)

    def shells(self):
        return {id for endpoint in self._endpoints for id in list(endpoint.shells)}

    def _by_chance(self, moment, phase, place):
        if self._chance.random() >= self._rate:
            return None
        applies = {
            "drop": phase in CALLS.values(),
            "cut": phase in COMMITS.values(),
            "failover": self._pair is not None,
        }
        kinds = [kind for kind in KINDS if applies.get(kind, True)]
        return self._chance.choices(kinds, [KINDS[kind] for kind in kinds])[0]

    def _reached(self, pid, moment, phase, place):
        with self._lock:
            if phase == STARTED:
                self._started.add(pid)
                return None
            # What was armed for a phase that made too few requests would hit another.
            self._armed = [each for each in self._armed if each[:3] != (pid, "during", phase)]
            # A report from another thread may arrive after its process was killed.
            if not self.on or pid not in self._processes or not self._processes[pid].is_alive():
                return None
            calls_a_node = moment == "before" and phase in CALLS.values()
            if (kind := self._choose(moment, phase, place)) == "drop":
                self._armed.append((pid, moment, phase, kind, self._chance.randrange(2)))
            elif kind:
                self._strike(pid, moment, phase, kind)
            elif calls_a_node and (later := self._choose("during", phase, place)):
                self._armed.append((pid, "during", phase, later, self._chance.randrange(3)))
            return kind

    def _on_request(self, request):
        """Strike so many requests on, before the node sees one or before the client hears."""
        with self._lock:
            if not self._armed or not self.on:
                return False
            *fault, to_pass = self._armed.pop(0)
            if to_pass:
                self._armed.insert(0, (*fault, to_pass - 1))
                return False
            return self._strike(*fault) and fault[-1] == "drop"

    def _strike(self, pid, moment, phase, kind):
        process = self._processes.get(pid)
        if process is None or not process.is_alive():
            return False
        if kind == "failover" and self._failover:
            if not self._failover.done():
                return False
            self._failover.result()
        self.made[kind, moment, phase] += 1
        self._log.write(f"FAULT {kind} {pid} {moment} {phase}\n".encode())
        self._log.flush()
        if kind == "kill":
            process.kill()
            process.join()
            self.shells_of_the_dead |= self.shells()
        elif kind == "freeze":
            os.kill(pid, signal.SIGSTOP)
            nap = self._chance.choice([1, PRESUMED_DEAD + 5, EXPIRY + 2])
            self._frozen[pid] = time.monotonic() + nap
        elif kind == "failover":
            # The next commit gets no answer. By chance, the standby has it or has not.
            self._pair.stall(arrives=self._chance.random() < 0.5)
            self._failover = self._administrator.submit(self._pair.fail_over)
        return True

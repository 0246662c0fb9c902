"""The pool of sessions and the stream that a fleet keeps for each node, from first use to close."""

import threading
import time
from collections.abc import Callable, Sequence

from remediator.config.inventory import Node
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.plans import Plan
from remediator.remote.accounts import Accounts
from remediator.remote.errors import Interrupted, NotSent
from remediator.remote.orphans import ShellRecords
from remediator.remote.pool import SessionPool
from remediator.remote.stream import Stream
from remediator.remote.subscription import RepeatedJob, Subscription
from remediator.remote.weak_methods import weakly

CLOSE_TIMEOUT = 5.0
CLOSES_A_SECOND, LONGEST_CLOSE = 100, 30.0
"""A large fleet gets longer. The next daemon deletes any shells that are left."""


class Links:
    """Safe to share between threads. A `via` node shares its gateway's pool and stream."""

    def __init__(self, site: Site, records: ShellRecords) -> None:
        self.site = site
        self.accounts = Accounts(weakly(self._withdraw_passwords))
        self.closed = threading.Event()
        self._records = records
        self._lock = threading.Lock()
        self._pools: dict[str, SessionPool] = {}
        self._streams: dict[str, Stream] = {}

    def node(self, name: str) -> Node:
        # A reload may have removed the node while a run was still using it.
        try:
            return self.site.inventory.node(name)
        except UserError as error:
            raise NotSent(str(error)) from None

    def pool(self, node: Node) -> SessionPool:
        with self._lock:
            host = self.node(node.via or node.name)
            if self.closed.is_set():
                raise NotSent("The controller is shutting down.")
            if host.name not in self._pools:
                self._pools[host.name] = SessionPool(host, self.accounts, self._records)
            return self._pools[host.name]

    def pool_as_planned(self, plan: Plan, usual: SessionPool) -> SessionPool:
        """The pool for the machine that the plan was sent to, which alone has the receipt.

        The inventory may have changed since, so that `usual` leads to another machine.
        """
        then = plan.destination
        if then is None:
            return usual
        host = self.node(then.gateway or plan.host).with_destination(then)
        if host is None:
            raise NotSent(
                f"The change was sent to {then}, but the inventory now gives a different account."
                " Its receipt can be read only with the original account."
            )
        return usual if host == usual.node else SessionPool(host, self.accounts, self._records)

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            pools, self._pools = self._pools.values(), {}
            while self._streams:
                self._streams.popitem()[1].close()
        for pool in pools:
            pool.retire()
        seconds = min(CLOSE_TIMEOUT + len(pools) / CLOSES_A_SECOND, LONGEST_CLOSE)
        deadline = time.monotonic() + seconds
        for pool in pools:
            pool.wait_until_closed(deadline)

    def hang_up(self, node: str) -> None:
        with self._lock:
            pool = self._pools.get(node)
        if pool:
            close_now(pool)

    def update(self, site: Site) -> None:
        with self._lock:
            site.stores.succeed(self.site.stores)
            self.site = site
            for name, pool in list(self._pools.items()):
                if site.inventory.nodes.get(name) != pool.node:
                    if stream := self._streams.pop(name, None):
                        stream.close()
                    self._pools.pop(name).retire()

    def subscribe(
        self, node: str, jobs: Sequence[RepeatedJob], wake: Callable[[], None], *, for_fixes: bool
    ) -> Subscription:
        pool = self.pool(entry := self.node(node))
        host = pool.node.name
        shared = bool(entry.via) or host in self.site.inventory.gateways
        with self._lock:
            if self._pools.get(host) is not pool:
                raise Interrupted  # A reload or a shutdown came just now.
            subscription = Subscription(entry.name, jobs, self.accounts, wake)
            stream = self._streams.get(host)
            if not (stream and stream.join(subscription, for_fixes=for_fixes)):
                if stream:
                    stream.close()
                self._streams[host] = Stream(pool, subscription, shared=shared, for_fixes=for_fixes)
        return subscription

    def _withdraw_passwords(self) -> None:
        """A node repeats its jobs unasked, so it must be stopped from offering a bad password."""
        with self._lock:
            streams = list(self._streams.values())
        for stream in streams:
            for subscription in stream.subscriptions:
                subscription.close_if_held_off()


def close_now(pool: SessionPool) -> None:
    pool.retire()
    pool.wait_until_closed(time.monotonic() + CLOSE_TIMEOUT)

"""Routes that keep track of an incident until it closes: pagers, ticket systems and webhooks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from remediator.chats.base import DeliveryError
from remediator.chats.message import Message
from remediator.config.site import Site
from remediator.model.notices import Notice
from remediator.notify.routing import Address, has_unrouted
from remediator.store import incidents, outbox, tracked
from remediator.store.database import Database, Tx

Progress = Literal["sent", "skipped", "more to send"]


@dataclass(frozen=True)
class Delivery:
    """One stored notice on its way to one address."""

    db: Database
    site: Site
    address: Address
    notice: Notice
    message: Message
    seq: int
    posted_at: float
    subject: str | None
    """What a follow-up is for, or else the notice's incident, run or topic."""


class Tracker(ABC):
    """It gets no digests, and gets the notices about one subject strictly in order."""

    name: str
    test_result: str
    """What `post` does, for `notify-test` to show."""

    @abstractmethod
    def deliver(self, delivery: Delivery) -> Progress:
        """Must be safe to repeat, as a crash or a lost answer hides whether it was done."""

    @abstractmethod
    def post_unstored(self, notice: Notice, message: Message) -> None:
        """Send a notice about the daemon's own health, without using the database."""

    @abstractmethod
    def post(self, message: Message, root: str | None) -> None:
        """Test the route, and leave no page or ticket open."""

    def edit(self, id: str, message: Message) -> None:
        raise DeliveryError(f"{self.name} cannot edit a message")


def queue_follow_ups(db: Database, routes: set[str]) -> None:
    """Queue what pages and tickets are owed. One that was given up is queued again."""
    with db.read() as tx:
        if not tracked.owed(tx, routes):
            return
    with db.write() as tx:
        # The notice of an incident's last run must be in the queue ahead of the incident's end.
        if has_unrouted(tx):
            return
        for row in tracked.owed(tx, routes)[:100]:
            notice = Notice(
                title=f"An update of {row.subject}",
                node=row.node,
                incident=row.subject if incidents.find(tx, row.subject) else None,
                follow_up=True,
            )
            outbox.post_to(tx, row.route, notice, row.subject)


def end_topics_of_removed_nodes(tx: Tx, site: Site) -> None:
    """Nothing will ever say that such a node answers again."""
    for row in tracked.open_topics(tx):
        gone = row.node and not site.inventory.find(row.node)
        if gone and not tracked.is_over(tx, row.subject, row.notice):
            title = f"{row.node} is no longer in the inventory"
            outbox.post(tx, Notice(title=title, topic=row.subject, ends_topic=True))

"""A pair of monitoring systems, whose deliveries are repeated, late and out of order."""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from remediator.model.alerts import Alert
from remediator.operator_commands.alerts import receive
from remediator.store.database import StoreError

SHARE = 0.25
"""Of the schedules, so many have alerts."""
TRIES_EVERY = 6.0


@dataclass(eq=False)
class Episode:
    """One time that a fault was really there."""

    key: str
    node: str
    began: float
    stale: bool
    ended: float | None = None
    end_acknowledged: bool = False
    twin_began: float | None = None


class Monitoring:
    def __init__(self, world, seed):
        # With dice of its own, a schedule without alerts is not altered by the code for them.
        self.world, self.chance = world, random.Random(f"alerts {seed}")
        self.episodes, self.unacknowledged = [], 0

    def begin(self, lasting):
        chance = self.chance
        for number in range(chance.randint(1, 2) if chance.random() < SHARE else 0):
            node, stale = chance.choice(["N1", "N1", "N2", "C1"]), chance.random() < 0.1
            fire = partial(self._fire, f"alarm-{number}", node, stale)
            self.world.clock.after(chance.uniform(0, lasting / 2), fire)

    def firing(self, key=None):
        return [x for x in self.episodes if x.ended is None and key in (None, x.key)]

    def _fire(self, key, node, stale=False):
        chance, clock = self.chance, self.world.clock
        episode = Episode(key, node, clock.now - (7200 if stale else 0), stale)
        self.episodes.append(episode)
        self.world.note(f"{key} begins to fire on {node}" + (", stale" if stale else ""))
        self._send(episode, episode.began)
        clock.after(chance.uniform(0, 6), partial(self._twin_notices, episode))
        for _ in range(chance.randint(0, 3)):
            clock.after(chance.uniform(5, 70), partial(self._repeat, episode))
        if stale or chance.random() < 0.4:
            clock.after(chance.uniform(0.5, 25), partial(self.end, episode))

    def _twin_notices(self, episode):
        if episode.ended is None:
            episode.twin_began = episode.began if episode.stale else self.world.clock.now
            self._send(episode, episode.twin_began)

    def _repeat(self, episode):
        if episode.ended is None:
            self._send(episode, episode.began)

    def change_is_applied(self, key):
        for episode in self.firing(key):
            if self.chance.random() < 0.8:
                self.world.clock.after(self.chance.uniform(0, 8), partial(self.end, episode))

    def end(self, episode):
        chance, clock = self.chance, self.world.clock
        if episode.ended is not None:
            return
        episode.ended = clock.now
        self.world.note(f"{episode.key} ends")
        for began in filter(None, (episode.began, episode.twin_began)):
            self._send(episode, began, episode.ended)
        if self.world.faults.on and not episode.stale and chance.random() < 0.3:
            clock.after(chance.uniform(1, 9), partial(self._fire, episode.key, episode.node))

    def _send(self, episode, began, ended=None):
        labels = {"instance": f"{episode.node.lower()}:9182", "key": episode.key}
        alert = Alert("alertmanager", episode.key, "Down", began, bool(ended), ended, labels)
        self.unacknowledged += 1
        delay = self.chance.choice([0, 0, 1, 4, 15, 40])
        self.world.clock.after(delay, partial(self._try, episode, alert, []))

    def _try(self, episode, alert, answers):
        """Each try goes to any controller, until one answers."""
        if answers:
            self.unacknowledged -= 1
            return
        process = self.chance.choice(self.world.processes)

        def arrive():
            with suppress(StoreError):
                [got] = receive(process.db, process.site, "monitoring", None, [alert])
                self.world.note(f"{process.id} stores {alert.id}, which is {got.effect}")
                episode.end_acknowledged |= alert.resolved
                answers.append(got)

        process.after(0, arrive)
        self.world.clock.after(TRIES_EVERY, partial(self._try, episode, alert, answers))

"""The clients of a session, which of them has control, and the events that each gets."""

from __future__ import annotations

import itertools

from playscope.host.event_queue import EventQueue
from playscope.host.peer import Peer
from playscope_engine.api.events import Event
from playscope_engine.api.protocol import Start

LOG_CHARACTERS = 4_000_000


class Roster:
    """Used under the host's lock."""

    def __init__(self, start: Start) -> None:
        self.peers: list[Peer] = []
        # The client that started the session, while it is there.
        self.owner: Peer | None = None
        self.controller: Peer | None = None
        self._start = start
        self._has_admitted_owner = False
        self._log: EventQueue[Event] | None = EventQueue(LOG_CHARACTERS)
        self._numbers = itertools.count(1)

    @property
    def keyboard_holder(self) -> Peer | None:
        """Who answers the questions on the runner's terminal."""
        return self.controller if self._start.screen else self.owner

    @property
    def people(self) -> int:
        """A job that waits for help is none."""
        return sum(peer is not self.owner or peer.may_control for peer in self.peers)

    def admit(self, peer: Peer, is_owner: bool, runner: int | None) -> None:
        controller = peer if peer.may_control else self.controller
        peer.send(
            {
                "event": "attached",
                "session": self._start.session,
                "client": peer.name,
                "controller": controller.name if controller else None,
                "runner": runner,
            }
        )
        self.owner = peer if is_owner else self.owner
        if peer.may_control:
            self._hand_over(peer)
        self._replay(peer)
        self.peers.append(peer)
        self._has_admitted_owner |= is_owner
        if self._start.session is None:
            # Nobody else can come.
            self._log = None

    def give_control(self, peer: Peer) -> None:
        self._hand_over(peer)
        self._replay(peer, only="terminal_")

    def release(self, peer: Peer, is_lost: bool) -> None:
        self.owner = None if peer is self.owner else self.owner
        if peer is self.controller:
            self.controller = None
            self.publish({"event": "control", "client": None, "lost": is_lost})

    def dismiss(self, peer: Peer) -> None:
        self.peers.remove(peer)
        peer.dismiss()

    def publish(self, event: Event) -> None:
        event["number"] = next(self._numbers)
        revealed = event.pop("revealed", None) if event["event"] == "stop" else None
        if event["event"] == "shell_output":
            if self.controller and (self.controller.reveals or not event["unmasked"]):
                self.controller.send(event)
            return
        if self._log and not (event.get("raw") and self._has_admitted_owner):
            self._log.put(event)
        for peer in self.peers:
            if event["event"] == "stop" and revealed and peer is self.controller and peer.reveals:
                peer.send({**event, "stop": revealed})
            elif self._is_for(peer, event):
                peer.send(event)

    def _hand_over(self, peer: Peer) -> None:
        before, self.controller = self.controller, peer
        if before and before is not peer:
            if self._start.screen:
                before.send({"event": "terminal_released"})
            before.send(
                {
                    "event": "notice",
                    "text": f"{peer.name} has taken control. `control` takes it back.",
                    "passing": True,
                }
            )
            peer.send(
                {"event": "notice", "text": f"You have taken control from {before.name}.", "passing": True}
            )
        self.publish({"event": "control", "client": peer.name})

    def _replay(self, peer: Peer, only: str = "") -> None:
        for event in self._log.snapshot() if self._log else ():
            if event["event"].startswith(only) and self._is_for(peer, event):
                peer.send(event)

    def _is_for(self, peer: Peer, event: Event) -> bool:
        if event["event"] != "output":
            return not event["event"].startswith("terminal_") or peer is self.keyboard_holder
        if peer is self.owner:
            return not event.get("copy")
        # With --show-secrets, even the shared output holds secrets.
        return not event.get("raw") and (peer.reveals or not self._start.show_secrets)

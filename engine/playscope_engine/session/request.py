"""One command or view that is being answered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from playscope_engine.analysis.why import Why
from playscope_engine.api.commands import Command
from playscope_engine.api.errors import CommandError, unknown
from playscope_engine.api.protocol import Json
from playscope_engine.api.requests import Answer, Focus, refusal
from playscope_engine.masking.encoder import Encoder
from playscope_engine.masking.masker import Masker
from playscope_engine.model.scope import Deferred, Scope, TemplateProblem
from playscope_engine.model.target import Target
from playscope_engine.session.session import Session


@dataclass
class Request:
    session: Session
    encoder: Encoder
    # The asking client's. A handler that changes it moves that client's focus.
    focus: Focus
    watching: bool = False
    command: Command | None = None
    # A command's operand and options, or a view's fields.
    text: str = ""
    options: dict[str, str] = field(default_factory=dict)
    fields: Json = field(default_factory=dict)

    @property
    def target(self) -> Target:
        if self.session.target is None:
            raise CommandError("the project is still loading")
        return self.session.target

    @property
    def host(self) -> str:
        host = self.focus["host"] or self.session.default_host
        if host is None:
            raise CommandError("no host is in focus; choose one with `host NAME`")
        return host

    @property
    def why(self) -> Why:
        return Why(self.target, self.session.secrets, self.encoder)

    def scope(self, host: str | None = None, accepted: bool = True) -> Scope:
        host = host or self.host
        return self.target.scope(host, self.item_of(host), accepted)

    def item_of(self, host: str) -> int | None:
        return self.target.item_in_focus(host, self.focus["item"])

    def masker(self, scope: Scope) -> Masker:
        return Masker(scope, self.session.secrets, self.encoder)

    def known_host(self, name: str) -> str:
        if not self.target.has_host(name):
            raise unknown("host", name, self.target.host_names())
        return name

    def hosts(self, pattern: str | None) -> list[str]:
        """The hosts of a pattern, or the focused one."""
        if not pattern:
            return [self.host]
        if pattern == "@held":
            if self.session.stop is None:
                raise CommandError("@held means the hosts of a stop, and the run is not stopped")
            return self.session.stop.hosts
        hosts = self.target.hosts_of(pattern)
        if not hosts:
            raise unknown("host or group", pattern, [*self.target.host_names(), *self.target.group_names()])
        return hosts

    def guarded(self, work: Callable[[], Json]) -> Answer:
        """An answer, whatever the work raises."""
        try:
            answer = cast(Answer, {"ok": True, **work()})
        except CommandError as error:
            answer = cast(Answer, {**refusal(error.code, self.encoder.text(str(error))), **error.details})
        except TemplateProblem as problem:
            answer = refusal("template", self.encoder.text(str(problem)))
        except Deferred:
            answer = refusal("needs-lookup", "that needs a lookup, which is not run here")
        except Exception as error:
            answer = refusal("bug", self.session.report_bug(error))
        mask = self.session.secrets.mask
        if isinstance(answer.get("message"), str):
            answer["message"] = mask(answer["message"])
        if answer.get("warnings"):
            answer["warnings"] = [mask(warning) for warning in answer["warnings"]]
        if self.encoder.has_cut:
            answer["cut"] = True
        return answer


Handler = Callable[[Request], Json]

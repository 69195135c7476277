"""What each `reload` has replaced, so that a look at an earlier task can have it back."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple


class Replaced(NamedTuple):
    """An attribute's old value, or with no `name` the old content of a mapping or set."""

    owner: Any
    name: str | None
    old: Any

    @classmethod
    def now(cls, owner: Any, name: str | None = None) -> Replaced:
        return cls(owner, name, getattr(owner, name) if name else owner.copy())

    def put_back(self) -> None:
        if self.name:
            setattr(self.owner, self.name, self.old)
        else:
            self.owner.clear()
            self.owner.update(self.old)


class ReloadLog(list[list[Replaced]]):
    @contextlib.contextmanager
    def as_after(self, reloads: int) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for one in reversed([one for reload in self[reloads:] for one in reload]):
                stack.callback(Replaced.now(one.owner, one.name).put_back)
                one.put_back()
            yield

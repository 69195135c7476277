"""The forked copy in which `eval`, `render` and `save` run."""

import gc
import weakref

from playscope_engine.session.interrupts import in_own_process


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_copy_collects_its_own_garbage_and_does_not_walk_what_it_inherited():
    inherited = Cycle()

    def work():
        own = weakref.ref(Cycle())
        gc.collect()
        return {"own is left": own() is not None, "walks": any(one is inherited for one in gc.get_objects())}

    assert in_own_process(work) == {"own is left": False, "walks": False}
    assert any(one is inherited for one in gc.get_objects())

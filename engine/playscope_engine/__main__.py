"""Started by its path, so that it runs under any interpreter without changing what that can import."""

import importlib.util
import os
import sys


def _main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    # Python put this folder first, where our module names would hide the standard library's.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("playscope: " + sys.executable + " is too old: the engine needs Python 3.10 or later")
    spec = importlib.util.spec_from_file_location("playscope_engine", os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    sys.exit(importlib.import_module("playscope_engine.main").main(int(sys.argv[1])))


if __name__ == "__main__":
    _main()

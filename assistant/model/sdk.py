"""The anthropic package, without the thousands of its modules that the service never uses.

Loaded whole, it would be most of the time to start and a third of the memory.
"""

import sys

__all__ = ["anthropic"]


def _within_sdk(importer: str | None, imported: str, names: tuple[str, ...] | None) -> bool:
    return all(name and name.partition(".")[0] == "anthropic" for name in (importer, imported))


# These settings belong to the whole process, so they last only for this import.
_mode, _filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
sys.set_lazy_imports_filter(_within_sdk)
sys.set_lazy_imports("all")
try:
    import anthropic
finally:
    sys.set_lazy_imports(_mode)
    sys.set_lazy_imports_filter(_filter)

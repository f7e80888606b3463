"""From a dataset to an audited regression report. docs/python.md describes `fit` and `load`.

The modules are internal: see docs/commands.md.
"""

from typing import TYPE_CHECKING, Any

from heldout.errors import HeldoutError

__version__ = "0.1.0"
__all__ = ["HeldoutError", "fit", "load"]

if TYPE_CHECKING:
    from heldout.notebook import fit, load
else:

    def __getattr__(name: str) -> Any:
        """Imports the numerical libraries only on first use, since every Snakefile imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'heldout' has no attribute '{name}'")
        from heldout import notebook

        return getattr(notebook, name)

    def __dir__() -> list[str]:
        return __all__

"""From a dataset to an audited regression report. The modules are internal: see docs/commands.md."""

__version__ = "0.1.0"

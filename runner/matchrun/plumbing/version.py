"""It stands below every layer, since the package's own `__init__` imports them all for types."""

__version__ = "0.3.0"

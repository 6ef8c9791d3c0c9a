"""The log: structlog events, handed to the standard logger `matchrun`.

The library configures nothing. The command attaches a handler, and so may a program.
"""

import logging
from functools import cache, partial
from typing import Any

LOGGER = logging.getLogger("matchrun")
LOGGER.addHandler(logging.NullHandler())


@cache
def _structlog() -> Any:
    import structlog  # Slow to import, and a quiet run logs nothing.

    return structlog.wrap_logger(
        LOGGER, [structlog.stdlib.render_to_log_kwargs], structlog.stdlib.BoundLogger, dict
    )


def _log(level: int, event: str, /, **fields: object) -> None:
    if LOGGER.isEnabledFor(level):
        _structlog().log(level, event, **fields)


debug = partial(_log, logging.DEBUG)
info = partial(_log, logging.INFO)
warning = partial(_log, logging.WARNING)
error = partial(_log, logging.ERROR)

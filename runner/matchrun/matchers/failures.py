"""How asking can fail, and what each kind of failure means for the run."""


class AskError(Exception):
    """Raised as it is, it makes its case an error and is not retried.

    Its text may quote a service, secrets and all, so it is redacted before anyone sees it.
    """

    traceback = ""
    """Of what a Python matcher raised."""
    status, body = 0, b""
    """Of the HTTP answer that it stands for, to which a caller may give a meaning of its own."""

    def __init__(self, message: str = "", *, may_land: bool = False) -> None:
        super().__init__(message)
        self.may_land = may_land
        """Whether the service may still act on the request."""


class TransientError(AskError):
    """Raised by a matcher to have the case tried again, after a wait.

    `overload` slows the whole run down. `retry_after` is the least wait, in seconds.
    """

    def __init__(
        self,
        message: str = "",
        *,
        overload: bool = False,
        retry_after: float | None = None,
        may_land: bool = False,
    ) -> None:
        super().__init__(message or "a transient failure", may_land=may_land)
        self.overload, self.retry_after = overload, retry_after


class CrashError(TransientError):
    """The service's own HTTP 500, which the gate counts even if a retry succeeds."""


class FatalError(AskError):
    """No case can succeed, so the run stops."""


class NextStepError(FatalError):
    """Its text ends in a command, so it is never cut short."""

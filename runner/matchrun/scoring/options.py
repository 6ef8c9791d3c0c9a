"""The options by which an answer is judged."""

from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveInt


class Options(BaseModel):
    """Settings, snapshots and baselines extend this type, so each option is defined once."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    top_k: PositiveInt = 5
    confidence_threshold: int | float = 70
    fail_on_false_positive: bool = False

    @classmethod
    def of(cls, wider: "Options", **changes: object) -> Self:
        """The part of `wider` that this type holds, with `changes`."""
        own = {name: getattr(wider, name) for name in cls.model_fields if name not in changes}
        return cls.model_validate(own | changes)

    @property
    def point(self) -> float:
        """A hundredth of the scale of confidences, which a threshold up to 1 says is 0 to 1."""
        return 0.01 if self.confidence_threshold <= 1 else 1

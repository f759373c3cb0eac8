"""Names for the annotations."""

from typing import Any, Protocol, TypeVar


class SupportsDLPack(Protocol):
    @property
    def __dlpack__(self) -> Any: ...


Array = TypeVar("Array", bound=SupportsDLPack)
Integers = int | tuple[int, ...] | list[int]

"""New shapes for a generated array, from the message of the shape mismatch that it caused."""

import math
import re
from collections.abc import Iterator

Shape = tuple[int, ...]
_SIZE_MISMATCH = re.compile(
    r"(\d+) \(dim \d+\) != (\d+)|size (\d+) is different from (\d+)|size (\d+) and .* size (\d+)"
)
_SHAPE = re.compile(r"\(((?:-?\d+, ?)+\d*)\)")


def iter_repaired_shapes(shape: Shape, message: str) -> Iterator[Shape]:
    """Yield the shapes that may avoid the error `message`, if an array of `shape` caused it."""
    shapes = [parse_shape(text) for text in _SHAPE.findall(message)]
    pairs = list(zip(*(item[::-1] for item in shapes[-2:]), strict=False)) if shapes[1:] else []
    if match := _SIZE_MISMATCH.search(message):
        pairs = [tuple(int(size) for size in match.groups() if size)]
    elif match := re.search(r"reshape array of size (\d+)", message):
        if shapes and int(match[1]) == math.prod(shape) and len(shape) > 1:
            yield shapes[0]
        pairs = [(int(match[1]), math.prod(item)) for item in shapes]
    elif len(shape) == 1:
        yield (*shape, 1)
    for first, second in (pair for pair in pairs if pair[0] != pair[1]):
        if len(shape) == 2 and {first, second} == set(shape):
            yield shape[::-1]
        for old, new in [(first, second), (second, first)]:
            for axis in (axis for axis, size in enumerate(shape) if size == old):
                yield (*shape[:axis], new, *shape[axis + 1 :])
            if len(shape) == 1:  # a slice of it may be too short or too long
                yield (shape[0] + new - old,)


def parse_shape(text: str) -> Shape:
    return tuple(map(int, re.findall(r"-?\d+", text)))

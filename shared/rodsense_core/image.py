"""The model image: a header and a list of sections, read in place. docs/model-format.md gives the layout."""

import struct
from array import array
from binascii import crc32

from rodsense_core import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_IMAGE_BYTES = 21 * 1024
MAGIC = b"RSMI"
VERSION = 1
HEADER = "<4sHHI"  # magic, version, bytes in the image, CRC-32 of all that follows the header
HEADER_BYTES = 12
SECTION = "<BBH"  # kind, model, bytes in the payload, which is a multiple of 4
SECTION_BYTES = 4

# Sections that the models share, filed under model 0
TABLE = 1
CELL = 2
OBSERVERS = 3
# Sections of one model
FEATURES = 16
RANGES = 17
SCALING = 18
LINEAR = 19
WEIGHTS = 20
CENTRES = 21
BAND = 22
# A board skips the sections from here up that it does not know, and refuses any other.
FIRST_OPTIONAL = 128

MAX_MODELS = 2  # the main one and its fallback


class ImageError(ValueError):
    """The image is damaged, or is not one that this firmware can run."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ImageError(fault)


def _typed(view: memoryview, code: "Any") -> "Any":
    """What viper takes as a pointer. MicroPython has no cast, and needs none."""
    return view.cast(code) if hasattr(view, "cast") else view


class Image:
    """Checks the framing, and finds the sections."""

    def __init__(self, data: memoryview) -> None:
        require(HEADER_BYTES <= len(data) <= MAX_IMAGE_BYTES, "wrong size")
        magic, version, size, checksum = struct.unpack_from(HEADER, data)
        require(magic == MAGIC, "not a model image")
        require(version == VERSION, "unknown version")
        require(size == len(data) and size % 4 == 0, "wrong size")
        require(checksum == crc32(data[HEADER_BYTES:]), "wrong checksum")
        self._sections: dict[int, memoryview] = {}
        at = HEADER_BYTES
        while at < size:
            kind, model, length = struct.unpack_from(SECTION, data, at)
            at += SECTION_BYTES
            require(length % 4 == 0 and at + length <= size, "bad section")
            if kind < FIRST_OPTIONAL:
                shared = TABLE <= kind <= OBSERVERS and model == 0
                require(shared or (FEATURES <= kind <= BAND and model < MAX_MODELS), "unknown section")
                require(not self.has(kind, model), "repeated section")
                self._sections[model << 8 | kind] = data[at : at + length]
            at += length

    def has(self, kind: int, model: int = 0) -> bool:
        return (model << 8 | kind) in self._sections

    def section(self, kind: int, model: int = 0, length: "int | None" = None) -> memoryview:
        require(self.has(kind, model), "missing section")
        view = self._sections[model << 8 | kind]
        require(length is None or len(view) == length, "bad section")
        return view

    def floats(self, kind: int, model: int = 0, count: "int | None" = None) -> "array[float]":
        values = array("f", bytes(self.section(kind, model, None if count is None else 4 * count)))
        require(all(-1e12 < value < 1e12 for value in values), "bad number")
        return values

    def table(self) -> "Any":
        view = self.section(TABLE, 0, 4 * kernel.TABLE_STEPS + 4)
        before = kernel.TABLE_ONE
        for at in range(0, len(view), 4):
            entry = struct.unpack_from("<i", view, at)[0]
            require(0 <= before - entry < 1 << 21, "bad table")
            before = entry
        require(before > 0, "bad table")
        return _typed(view, "i")


class Model:
    """One model: offset + linear . inputs + unit * kernel sum, on inputs clipped to their training range."""

    def __init__(self, image: Image, index: int, table: "Any", feature_count: int) -> None:
        listed = image.section(FEATURES, index, 4 + kernel.MAX_INPUTS)
        self.inputs = inputs = listed[0]
        self.features = bytes(listed[4 : 4 + inputs])
        require(1 <= inputs <= kernel.MAX_INPUTS and max(self.features) < feature_count, "bad inputs")
        self.ranges = image.floats(RANGES, index, 2 * inputs)
        self.scaling = image.floats(SCALING, index, inputs)
        self.linear = image.floats(LINEAR, index, inputs + 2)
        self.band_wt_pct = image.floats(BAND, index, 1)[0]
        for axis in range(inputs):
            span = (self.ranges[inputs + axis] - self.ranges[axis]) * self.scaling[axis]
            require(self.scaling[axis] > 0 and 0 < span <= kernel.MAX_COORDINATE, "bad scaling")

        weights = image.section(WEIGHTS, index)
        self.count = len(weights) // 4
        require(1 <= self.count <= kernel.MAX_CENTRES, "bad weights")
        room = kernel.WEIGHT_BIAS
        for at in range(0, len(weights), 4):
            room -= abs(struct.unpack_from("<i", weights, at)[0] - kernel.WEIGHT_BIAS)
            require(room > 0, "bad weights")
        centres = image.section(CENTRES, index, (self.count * inputs + 1) // 2 * 4)
        require(all(centres[at] < 0x80 for at in range(1, len(centres), 2)), "bad centres")
        self._weights = _typed(weights, "i")
        self._centres = _typed(centres, "H")
        self._table = table
        self._point = array("H", bytes(2 * inputs))

    def kernel_sum(self, point: "array[int]") -> int:
        return kernel.rbf_sum(self._centres, point, self.inputs, self._weights, self.count, self._table)

    def predict(self, features: "Any") -> float:
        """Alumina in wt%, from the values of all features."""
        inputs, ranges, linear = self.inputs, self.ranges, self.linear
        total = linear[inputs]
        for axis in range(inputs):
            above_low: float = min(max(features[self.features[axis]], ranges[axis]), ranges[inputs + axis])
            above_low -= ranges[axis]
            total += linear[axis] * above_low
            self._point[axis] = int(above_low * self.scaling[axis] + 0.5)
        return total + linear[inputs + 1] * self.kernel_sum(self._point)

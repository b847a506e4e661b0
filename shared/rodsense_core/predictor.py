"""From a board's minutes to its estimate."""

from rodsense_core import status
from rodsense_core.image import CELL, FEATURES, MAX_MODELS, Image, Model, require
from rodsense_core.kernel import MAX_COORDINATE
from rodsense_core.minute import Estimate, Minute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

FEATURE_COUNT = 2


class Predictor:
    def __init__(self, image: "memoryview | None") -> None:
        self._models: list[Model] = []
        self._window: list[tuple[float, float]] = []
        self.history_min = 1
        if image is not None:
            sections = Image(image)
            table = sections.table()
            self.history_min = int(sections.floats(CELL, 0, 1)[0])
            require(1 <= self.history_min <= 60, "bad window")
            for index in range(MAX_MODELS if sections.has(FEATURES, 1) else 1):
                self._models.append(Model(sections, index, table, FEATURE_COUNT))

    def step(self, minute: Minute, missed_before: int = 0, estimate: bool = True) -> Estimate:
        if not self._models:
            return Estimate(status=status.NO_MODEL)
        if missed_before:
            self._window = []
        if minute.rod_current_a != minute.rod_current_a or minute.cell_voltage_v != minute.cell_voltage_v:
            return Estimate(status=status.SENSOR_FAULT)
        self._window.append((minute.rod_current_a, minute.cell_voltage_v))
        self._window = self._window[-self.history_min :]
        if len(self._window) < self.history_min or not estimate:
            return Estimate(status=status.WARMING_UP)
        means = [sum(column) / self.history_min for column in zip(*self._window)]
        return Estimate(self._models[0].predict(means), self._models[0].band_wt_pct)

    def evaluate(self, model_index: int, coordinates: "array[int]") -> int:
        """The raw kernel sum, by which the host checks a board."""
        if not 0 <= model_index < len(self._models):
            raise ValueError("no such model")
        model = self._models[model_index]
        if len(coordinates) != model.inputs or max(coordinates) > MAX_COORDINATE:
            raise ValueError("bad coordinates")
        return model.kernel_sum(coordinates)

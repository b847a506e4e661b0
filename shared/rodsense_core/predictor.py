"""From a board's minutes to its estimate."""

from array import array

from rodsense_core import observer, status
from rodsense_core.alarms import AnodeAlarms
from rodsense_core.calibration import FIELDS, Calibration
from rodsense_core.features import (
    BLANK,
    FEATURE_COUNT,
    HISTORY_MIN,
    LONGEST_GAP_MIN,
    MAX_WINDOW_MIN,
    OBSERVER,
    VOLTAGE,
    Features,
)
from rodsense_core.image import CELL, FEATURES, MAX_MODELS, OBSERVERS, Image, Model, require
from rodsense_core.kernel import MAX_COORDINATE
from rodsense_core.minute import Estimate, Minute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_core.image import ImageBytes


class Predictor:
    """Runs an image. Without one it still raises the alarms that need no knowledge of the cell."""

    def __init__(self, image: "ImageBytes | None") -> None:
        self._models: list[Model] = []
        self._observers: list[tuple[float, array[float], array[float]]] = []
        self.history_min = 1
        calibration = Calibration()
        if image is not None:
            sections = Image(image)
            measured = sections.floats(CELL, 0, len(FIELDS))
            require(1 <= measured[0] <= MAX_WINDOW_MIN, "bad window")
            calibration = Calibration(*measured)
            table = sections.table()
            for index in range(MAX_MODELS if sections.has(FEATURES, 1) else 1):
                self._models.append(Model(sections, index, table, FEATURE_COUNT))
            if any(OBSERVER in list(model.features) for model in self._models):
                self._read_observers(sections.floats(OBSERVERS))
            remembers = any(max(model.features) > VOLTAGE for model in self._models)
            self.history_min = HISTORY_MIN if remembers else calibration.window_min + LONGEST_GAP_MIN
        self._features = Features(calibration)
        self._alarms = AnodeAlarms(calibration)

    def _read_observers(self, numbers: "array[float]") -> None:
        count, rest = divmod(len(numbers), 1 + observer.SETTINGS)
        require(1 <= count <= observer.MAX_OBSERVERS and not rest, "bad observers")
        for at in range(0, len(numbers), 1 + observer.SETTINGS):
            settings = numbers[at + 1 : at + 1 + observer.SETTINGS]
            # An array takes a quarter of the heap that the same floats would as objects.
            state = array("f", observer.starting_state(settings, False))
            self._observers.append((numbers[at], settings, state))

    def _advance(self, minute: Minute) -> int:
        features = self._features
        cell_status = features.step(minute)
        total = 0.0
        for weight, settings, state in self._observers:
            if features.restarted or features.at_lean_limit:
                after = observer.starting_state(settings, features.at_lean_limit)
            else:
                after = observer.observe(state, settings, features.drive, max)
            for at in range(observer.STATES):
                state[at] = after[at]
            total += weight * after[0]
        features.values[OBSERVER] = total
        return cell_status

    def step(self, minute: Minute, missed_before: int = 0, estimate: bool = True) -> Estimate:
        """Without `estimate` the filters move on and the kernel is spared, as when replaying the log."""
        for _ in range(min(missed_before, LONGEST_GAP_MIN + 1)):
            self._advance(BLANK)
        bits = self._advance(minute) | self._alarms.step(minute)
        if not self._models:
            return Estimate(status=status.NO_MODEL | bits & (status.ALARMS | status.ANODE_EFFECT))
        if bits & status.WITHHOLDING:
            return Estimate(status=bits)
        values = self._features.values
        for model in self._models if estimate else ():
            if all(values[feature] == values[feature] for feature in model.features):
                if model is not self._models[0]:
                    bits |= status.FALLBACK
                if not model.covers(values):
                    return Estimate(status=bits | status.OUT_OF_RANGE)
                return Estimate(model.predict(values), model.band_wt_pct, bits)
        return Estimate(status=bits | status.WARMING_UP)

    def evaluate(self, model_index: int, coordinates: "array[int]") -> int:
        """The raw kernel sum, by which the host checks a board."""
        if not 0 <= model_index < len(self._models):
            raise ValueError("no such model")
        model = self._models[model_index]
        if len(coordinates) != model.inputs or max(coordinates) > MAX_COORDINATE:
            raise ValueError("bad coordinates")
        return model.kernel_sum(coordinates)

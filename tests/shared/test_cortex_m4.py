"""The emulator must show the faults that a 64-bit MicroPython hides."""

from array import array

import pytest
from pytest import approx

from tests.shared.cortex_m4 import CortexM4Function

SOURCE = """
LIMIT = 5

@micropython.viper
def product(a: int, b: int) -> int:
    return a * b

@micropython.viper
def swap(words: ptr32, divisor: int) -> int:
    first = words[0]
    words[0] = words[1] % divisor
    words[1] = first // divisor
    return first

@micropython.viper
def count_down(steps: int) -> int:
    while steps > 0:
        steps -= 1
    return steps

@micropython.viper
def reads_a_global() -> int:
    return int(LIMIT)

@micropython.viper
def big_literal(a: int) -> int:
    return a + int(0x40000000)
"""


@pytest.fixture
def function(tmp_path):
    (tmp_path / "sample.py").write_text(SOURCE)
    return lambda name: CortexM4Function(tmp_path / "sample.py", name)


def test_integers_wrap_at_32_bits(function):
    assert function("product")(100_000, 100_000) == 1_410_065_408


def test_loads_are_signed_stores_come_back_and_division_floors(function):
    words = array("i", [-6, -7])
    assert function("swap")(words, 4) == -6
    assert list(words) == [1, -2]


def test_instructions_are_counted_for_each_pass_of_a_loop(function):
    count_down = function("count_down")
    count_down(3)
    none, hundred, thousand = (count_down.counted(steps)[1] for steps in (0, 100, 1000))
    assert 4 <= (hundred - none) / 100 <= 20
    assert thousand - none == approx(10 * (hundred - none))


@pytest.mark.parametrize(
    ("name", "arguments"), [("reads_a_global", ()), ("big_literal", (1,)), ("product", (1,))]
)
def test_what_cannot_be_emulated_fails_loudly(function, name, arguments):
    with pytest.raises(AssertionError, match=r"self-contained|literal"):
        function(name)(*arguments)

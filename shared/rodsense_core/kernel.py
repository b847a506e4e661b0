"""The sum of weighted RBF nodes, in 32-bit integers.

Coordinates are 15-bit, with 12 bits of fraction, and are scaled so that a node's response is 2 to the
power of minus the squared distance. The exponent's whole part is a shift, and its fraction indexes a table.

Viper's integers are 32 bits wide on the board, 64 on a PC and unbounded on CPython. All three agree because
nothing here reaches 2^31, no load is negative, and no shift reaches 32. The total stays under 2^30, above
which the board would allocate it. Viper cannot read a global without a call, so constants are spelled out.
"""

from rodsense_core.native import micropython, ptr16, ptr32

MAX_CENTRES = 256
MAX_INPUTS = 16
COORDINATE_ONE = 1 << 12
MAX_COORDINATE = (1 << 15) - 1
# The weights' magnitudes sum to less than this, and each is stored with it added.
WEIGHT_BIAS = 1 << 29
# Entry i of the table is TABLE_ONE * 2 ** (-i / TABLE_STEPS), for i up to and including TABLE_STEPS.
TABLE_ONE = 1 << 29
TABLE_STEPS = 256


@micropython.viper
def rbf_sum(centres: ptr16, point: ptr16, axis: int, weights: ptr32, count: int, table: ptr32) -> int:
    # Viper keeps only the first three variables in registers, so the number of inputs arrives in the counter.
    inputs = axis
    total = 0
    at = 0
    node = 0
    while node < count:
        distance = 0  # 20 bits of fraction; 16 squares of under 2^26 cannot overflow
        axis = inputs
        while axis:
            axis -= 1
            step = centres[axis + at] - point[axis]
            distance += (step * step) >> 4
        if distance < 0x1E00000:  # past 2^-30 the response is zero
            index = (distance >> 12) & 0xFF
            response = table[index]
            response -= (((response - table[index + 1]) >> 2) * (distance & 0xFFF)) >> 10
            response >>= distance >> 20
            # weight * response >> 29, from halves whose products fit
            weight = weights[node] - 0x20000000
            upper = response >> 14
            middle = (weight >> 15) * (response & 0x3FFF) * 2 + (weight & 0x7FFF) * upper
            total += (weight >> 15) * upper + ((middle + 0x4000) >> 15)
        at += inputs
        node += 1
    return total

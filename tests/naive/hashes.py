"""The ledger's hash of one cell, in plain integers."""

import struct

WORD = 2**64


def scramble(word):
    word = (word + 0x9E3779B97F4A7C15) % WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def hash_cell(cell):
    if cell is None:
        return scramble(1)
    try:
        number = float(cell) + 0.0
    except ValueError:
        return hash_text(cell)
    if isinstance(cell, str) and abs(number) >= 2**53:
        return hash_text(cell)
    if not number.is_integer():
        (number,) = struct.unpack("<f", struct.pack("<f", number))
    return scramble(int.from_bytes(struct.pack("<d", number), "little"))


def hash_text(text):
    data = text.encode()
    word = scramble(WORD - 1 - len(data))
    for start in range(0, len(data), 8):
        word = scramble(word ^ int.from_bytes(data[start : start + 8], "little"))
    return word

# SPDX-License-Identifier: GPL-2.0
"""Filters a .gopclntab down to its first functions, so that most mutations hit bytes in use."""
import struct
import sys

FUNCTIONS = 12
PART_BYTES = 1024
HEADER_BYTES = 72

table = sys.stdin.buffer.read()
starts = struct.unpack_from("<5Q", table, 32)
functions = table[starts[4]:]
rows = [struct.unpack_from("<II", functions, 8 * i) for i in range(FUNCTIONS + 1)]
shift = rows[0][1] - 8 * len(rows)

sys.stdout.buffer.write(b"".join([
    table[:8], struct.pack("<Q", FUNCTIONS), table[16:32],
    struct.pack("<5Q", *(HEADER_BYTES + PART_BYTES * i for i in range(5))),
    *(table[start:start + PART_BYTES] for start in starts[:4]),
    *(struct.pack("<II", entry, offset - shift) for entry, offset in rows),
    functions[rows[0][1]:rows[-1][1]],
]))

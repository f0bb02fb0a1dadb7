# SPDX-License-Identifier: GPL-2.0
"""Collects thousands of times a second, a few times at length, and prints its own account."""

import gc
import time

ROUNDS = 3
SHORT_PAUSES = 2000

gc.disable()
since = time.monotonic_ns()
for _ in range(ROUNDS):
    for _ in range(SHORT_PAUSES):
        gc.collect(0)
    garbage = [[i] for i in range(100000)]
    gc.collect(0)
print(f'{{"since_ns": {since}, "until_ns": {time.monotonic_ns()},'
      f' "pauses": {ROUNDS * (SHORT_PAUSES + 1)}}}')

# SPDX-License-Identifier: GPL-2.0
"""Makes garbage and collects once for each line of input, then prints its own account."""

import gc
import os
import sys
import time

collections = []


def note(phase, info):
    if phase == "stop":
        collections.append(info["generation"])


gc.callbacks.append(note)
print("ready", file=sys.stderr, flush=True)
gc.disable()
since = None
for step, _ in enumerate(sys.stdin, 1):
    if not since:
        collections.clear()
        since = time.monotonic_ns()
    gc.enable()
    garbage = [[i] for i in range(5000)]
    gc.collect()
    gc.disable()
    until = time.monotonic_ns()
    print("collected", step, file=sys.stderr, flush=True)
print(f'{{"pid": {os.getpid()}, "since_ns": {since}, "until_ns": {until},'
      f' "pauses": {len(collections)}, "generations": {collections}}}')

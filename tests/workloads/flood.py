# SPDX-License-Identifier: GPL-2.0
"""Collects thousands of times a second, forks, rests for a minute, and prints its own account."""

import gc
import json
import os
import threading
import time


def collect(count, generation=0):
    """Returns how long one took."""
    since = time.monotonic_ns()
    for _ in range(count):
        gc.collect(generation)
    return (time.monotonic_ns() - since) / count


# With a second thread, the kernel cannot be left to take the probes out.
threading.Thread(target=threading.Event().wait, daemon=True).start()
gc.disable()
gc.collect()
probed_ns = min(collect(10) for _ in range(20))
began, count = time.monotonic(), 0
while time.monotonic() < began + 6:
    collect(5)
    count += 5
    time.sleep(0.001)
rate = count / (time.monotonic() - began)
resting_ns = min(collect(10) for _ in range(20))

child = os.fork()
if not child:
    time.sleep(3)
    collect(10, 1)
    os._exit(0)
os.wait()
still_ns = min(collect(10) for _ in range(20))
time.sleep(62)
last_ns = time.monotonic_ns()
collect(10)
print(json.dumps({"pid": os.getpid(), "child": child, "rate": rate, "probed_ns": probed_ns,
                  "resting_ns": max(resting_ns, still_ns), "last_ns": last_ns}), flush=True)
os._exit(0)

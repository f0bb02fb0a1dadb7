# SPDX-License-Identifier: GPL-2.0
"""Collects all the time, beside a second thread, and prints each new value of a probe's semaphore.

At a line of input it forks, and the child takes over until the input ends.
"""

import ctypes
import gc
import os
import re
import select
import subprocess
import sys
import threading


def find_semaphore():
    program = os.path.realpath(sys.executable)
    headers = subprocess.check_output(["readelf", "--wide", "-l", "-n", program], text=True)
    address = re.findall(r"Name: gc__start\s.*?Semaphore: (\w+)", headers, re.DOTALL)[0]
    linked_at = re.findall(r"LOAD +\w+ (\w+)", headers)[0]
    with open("/proc/self/maps") as maps:
        mapped_at = next(line for line in maps if program in line).split("-")[0]
    return ctypes.c_uint16.from_address(int(address, 16) - int(linked_at, 16) + int(mapped_at, 16))


def collect_until_input(name, last):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    print(name, last, flush=True)
    while not select.select([0], [], [], 0.02)[0]:
        gc.collect(0)
        if semaphore.value != last:
            last = semaphore.value
            print(name, last, flush=True)
    os.read(0, 1)


gc.disable()
semaphore = find_semaphore()
at_first = semaphore.value
print("ready", file=sys.stderr, flush=True)
collect_until_input("parent", at_first)
if os.fork():
    os.wait()
else:
    collect_until_input("child", semaphore.value)

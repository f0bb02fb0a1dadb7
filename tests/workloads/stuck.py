# SPDX-License-Identifier: GPL-2.0
"""At a line of input, faults on a page of the given file that is being written back.

If the file's server has stopped, that leaves this process stuck with its memory map locked.
"""

import ctypes
import mmap
import os
import sys

SYNC_FILE_RANGE_WRITE = 2

fd = os.open(sys.argv[1], os.O_RDWR)
zeros = os.open("/dev/zero", os.O_RDONLY)
memory = mmap.mmap(fd, mmap.PAGESIZE)
libc = ctypes.CDLL(None)
memory[0] = 1
print("ready", file=sys.stderr, flush=True)
sys.stdin.readline()
# A fault inside a system call, unlike one in user space, keeps the lock while it waits. The first
# write sticks too, if the kernel has chosen this moment to write the page back.
os.readv(zeros, [memoryview(memory)[:8]])
libc.sync_file_range(fd, ctypes.c_long(0), ctypes.c_long(mmap.PAGESIZE), SYNC_FILE_RANGE_WRITE)
os.readv(zeros, [memoryview(memory)[:8]])
sys.stdin.read()

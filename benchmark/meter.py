"""meter.py REPORT COMMAND...: runs a command, and writes its seconds and peak KiB to REPORT.

It is a program of its own because a child's peak memory starts at that of the process that spawned it.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as report:  # noqa: PTH123 (pathlib would raise the floor)
    report.write(f"{seconds} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))

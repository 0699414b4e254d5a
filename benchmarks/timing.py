"""Runs the commands given as JSON on standard input in turns, and prints each run's time and peak memory.

This is a small process of its own, because a child's peak memory is never reported below its parent's.
"""

import json
import os
import sys
import time


def run(argv, variables, exit_codes):
    """Runs a command with no input or output, and returns its wall time and its peak memory."""
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    started = time.perf_counter()
    child = os.posix_spawnp(argv[0], argv, {**os.environ, **variables}, file_actions=silence)
    _, status, usage = os.wait4(child, 0)
    milliseconds = (time.perf_counter() - started) * 1000
    if os.waitstatus_to_exitcode(status) not in exit_codes:
        sys.exit(f"{argv} exited with {os.waitstatus_to_exitcode(status)}")
    return {"milliseconds": milliseconds, "mebibytes": usage.ru_maxrss / 1024}


def main():
    """Prints, as JSON, a list of runs for each command."""
    job = json.load(sys.stdin)
    samples = [[] for _ in job["commands"]]
    for _ in range(job["runs"] + 1):
        for runs, command in zip(samples, job["commands"]):
            if command["before"]:
                run(command["before"], command["variables"], [0])
            runs.append(run(command["argv"], command["variables"], command["exit_codes"]))
    json.dump([runs[1:] for runs in samples], sys.stdout)  # The first turn only warms the caches.


if __name__ == "__main__":
    main()

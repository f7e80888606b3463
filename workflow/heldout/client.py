"""Handing a job to the run's worker, which has imported the libraries already. See worker.py.

Every job starts here, so this imports next to nothing.
"""

import json
import os
import socket

ADDRESS_VARIABLE = "HELDOUT_WORKER"
KILLED = 137
# On macOS, urllib asks the system for its proxies, which can crash a process that was forked.
DOWNLOADS = ("probe", "fetch")


def run_in_worker(arguments: list[str]) -> int | None:
    """The job's exit status, or None for a download and where there is no worker, as on a cluster."""
    address = os.environ.get(ADDRESS_VARIABLE)
    if not address or arguments[:1] != ["stage"] or any(stage in arguments[1:2] for stage in DOWNLOADS):
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
        except OSError:
            return None
        try:
            socket.send_fds(connection, [json.dumps(arguments).encode() + b"\n"], [1, 2])
            status = connection.recv(1)
        except (OSError, KeyboardInterrupt):
            return KILLED
    return status[0] if status else KILLED

"""Stands in for `python -m MODULE ...`: it has the fork server run that, and waits for its end.

The fork gets this process's streams, folder and environment, and does not outlive it.
"""

import json
import os
import socket
import sys

KILLED = 137

address, _, *argv = sys.argv[1:]
order = {"launcher": os.getpid(), "argv": argv, "cwd": os.getcwd(), "env": dict(os.environ)}  # noqa: PTH109 (pathlib is slow to import)
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
    connection.connect(address)
    socket.send_fds(connection, [json.dumps(order).encode()], [0, 1, 2])
    sys.exit(int(connection.recv(8) or KILLED))

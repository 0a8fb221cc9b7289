"""Fivefold: the application."""

import os

# torch's threads spin while they wait for each other. Beside a busy server that burns the cores
# they are waiting for, and features take several times as long. It is read when torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

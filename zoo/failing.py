"""Ways for a call not to return."""

import os
import resource
import signal
import time
from typing import NoReturn


def refuse(_: object) -> NoReturn:
    raise RuntimeError("not supported on this device")


def crash(signal_number: signal.Signals) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.raise_signal(signal_number)
    os.abort()


def hang() -> NoReturn:
    # Asleep and finite, so that a runner left behind costs nothing and ends.
    time.sleep(600)
    os.abort()

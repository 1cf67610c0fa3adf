"""The Python runner. The harness starts it from a zip of this folder, with its settings as JSON."""

import gc
import json
import os
import sys

from bagcheck_runner.lazy_imports import LazyImports
from bagcheck_runner.preload import has_one_thread, preload
from bagcheck_runner.supervisor import Work, supervise

SETTINGS = json.loads(sys.argv[1])


def serve(requests: int, replies: int) -> None:
    # It imports torch, which the supervisor may have to do without.
    from bagcheck_runner import worker

    del sys.argv[1:]
    worker.serve(SETTINGS, requests, replies, IMPORTS.note)


def serve_in_new_interpreter(requests: int, replies: int) -> None:
    for pipe in (requests, replies):
        os.set_inheritable(pipe, True)
    os.execv(sys.executable, [sys.executable, *sys.argv, str(requests), str(replies)])


def next_work() -> Work:
    if CAN_FORK:
        IMPORTS.catch_up()
    # Collections would copy every page of the imported modules into each worker.
    gc.freeze()
    return serve if CAN_FORK and has_one_thread() else serve_in_new_interpreter


PIPES = [int(word) for word in sys.argv[2:]]
CAN_FORK = not PIPES and preload(SETTINGS)
IMPORTS = LazyImports()
if PIPES:
    for each in PIPES:
        os.set_inheritable(each, False)
    serve(*PIPES)
    # As in a forked worker: the backend's threads must not keep it alive.
    os._exit(0)
supervise(next_work)

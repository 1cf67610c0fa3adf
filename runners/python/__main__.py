"""The Python runner. The harness starts it from a zip of this folder, with its settings as JSON."""

import json
import os
import sys

from bagcheck_runner.preload import preload
from bagcheck_runner.supervisor import supervise

SETTINGS = json.loads(sys.argv[1])


def serve(requests: int, replies: int) -> None:
    # It imports torch, which the supervisor may have to do without.
    from bagcheck_runner import worker

    del sys.argv[1:]
    worker.serve(SETTINGS, requests, replies)


def serve_in_new_interpreter(requests: int, replies: int) -> None:
    for pipe in (requests, replies):
        os.set_inheritable(pipe, True)
    os.execv(sys.executable, [sys.executable, *sys.argv, str(requests), str(replies)])


if len(sys.argv) > 2:
    PIPES = [int(word) for word in sys.argv[2:]]
    for each in PIPES:
        os.set_inheritable(each, False)
    serve(*PIPES)
    # As in a forked worker: the backend's threads must not keep it alive.
    os._exit(0)
supervise(serve if preload(SETTINGS) else serve_in_new_interpreter)

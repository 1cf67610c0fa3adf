"""The Python runner. The harness starts it from a zip of this folder, with its settings as JSON."""

import json
import sys

from bagcheck_runner.preload import preload
from bagcheck_runner.supervisor import supervise
from bagcheck_runner.worker import serve

SETTINGS = json.loads(sys.argv.pop())
preload(SETTINGS)
supervise(lambda requests, replies: serve(SETTINGS, requests, replies))

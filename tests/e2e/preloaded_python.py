"""An interpreter that has imported torch already, as that takes most of a short run's time.

`serve SOCKET` imports it once. `SOCKET SCRIPT ARGS...` then stands in for `python SCRIPT ARGS...`:
the server forks, and the child takes over this process's files, folder and environment.
"""

import array
import fcntl
import gc
import json
import os
import runpy
import signal
import socket
import sys

PASSED_FILES = 8


def serve(path):
    gc.disable()
    import torch._dynamo  # noqa: F401

    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    server.listen()
    print("ready", flush=True)
    while True:
        client, _ = server.accept()
        _, files, _, _ = socket.recv_fds(client, 1, PASSED_FILES)
        with client, client.makefile() as lines:
            request = json.loads(lines.readline())
            if os.fork() == 0:
                server.close()
                # The client waits until this copy is closed.
                fcntl.fcntl(client, fcntl.F_DUPFD_CLOEXEC, 100)
                become(request, files)
        for file in files:
            os.close(file)


def become(request, files):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    copies = [fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 100) for file in files]
    os.closerange(3, 100)
    for number, copy in zip(request["numbers"], copies):
        os.dup2(copy, number)
        os.close(copy)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.path[:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = request["argv"]
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        os._exit(1)


def call(path, argv):
    numbers = [each for each in range(PASSED_FILES) if os.path.exists(f"/dev/fd/{each}")]
    request = {"numbers": numbers, "folder": os.getcwd(), "environment": {**os.environ}}
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        server.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", numbers))])
        server.sendall(json.dumps({**request, "argv": argv}).encode() + b"\n")
        for number in numbers:
            os.close(number)
        server.recv(1)


if sys.argv[1] == "serve":
    serve(sys.argv[2])
else:
    call(sys.argv[1], sys.argv[2:])

"""Imports matchrun once, and forks it for each client."""

import gc
import marshal
import os
import pkgutil
import signal
import socket
import sys
import threading
from importlib import import_module
from select import select

import matchrun
from matchrun.cli.main import main


def wait_for_a_client(listener):
    """Returns in a fork, once for each client."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select([sys.stdin, listener], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return client
        client.close()
    os._exit(0)


def watch(client, command):
    """Tell the client the command's id and then its end. If the client is killed, so is it."""

    def kill_with_the_client():
        client.recv(1)
        os.kill(command, signal.SIGKILL)

    client.sendall(b"%d\n" % command)
    threading.Thread(target=kill_with_the_client).start()
    client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
    os._exit(0)


def take_the_place_of(client):
    _, streams, *_ = socket.recv_fds(client, 1, 3)
    with client.makefile("rb") as request:
        sys.argv[:], folder, environment = marshal.load(request)
    if command := os.fork():
        for stream in streams:
            os.close(stream)
        watch(client, command)
    client.close()
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        os.dup2(streams[number], number)
        os.close(streams[number])
        buffering = 1 if name == "stderr" else -1
        setattr(sys, name, open(number, mode, buffering, closefd=False))  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    for module in pkgutil.walk_packages(matchrun.__path__, "matchrun."):
        if module.name != "matchrun.__main__":
            import_module(module.name)
    gc.freeze()
    take_the_place_of(wait_for_a_client(socket.socket(fileno=int(sys.argv[1]))))
    main()

"""Imports matchrun once, and forks it for each client."""

import atexit
import gc
import marshal
import os
import pkgutil
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from select import select

import matchrun
from matchrun.cli.main import invoke, main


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


def watch(client, command, its_end):
    """Tell the client the command's id and then its exit code. If the client dies, so does it."""
    with suppress(OSError):
        client.sendall(b"%d\n" % command)
    if client in select([client, its_end], [], [])[0]:
        os.kill(command, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    with suppress(OSError):
        client.sendall(b"%d\n" % code)
    os._exit(0)


def take_the_place_of(client):
    _, streams, *_ = socket.recv_fds(client, 1, 3)
    with client.makefile("rb") as request:
        sys.argv[:], folder, environment = marshal.load(request)
    its_end, held_while_it_runs = os.pipe()
    if command := os.fork():
        for descriptor in (*streams, held_while_it_runs):
            os.close(descriptor)
        watch(client, command, its_end)
    client.close()
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        os.dup2(streams[number], number)
        os.close(streams[number])
        buffering = 1 if name == "stderr" else -1
        setattr(sys, name, open(number, mode, buffering, closefd=False))  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


def leave(codes):
    """The last exit handler. Freeing every module would take longer than most commands do."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(codes.pop())


if __name__ == "__main__":
    codes = [1]
    atexit.register(leave, codes)
    for module in pkgutil.walk_packages(matchrun.__path__, "matchrun."):
        if module.name != "matchrun.__main__":
            import_module(module.name)
    invoke(["run", "--sample", "--quiet"])  # It builds the parser and the validators.
    gc.freeze()
    take_the_place_of(wait_for_a_client(socket.socket(fileno=int(sys.argv[1]))))
    try:
        main()
    except SystemExit as end:
        codes.append(end.code)

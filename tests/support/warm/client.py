"""Stands in for the `matchrun` command, and has the server's fork do the work."""

import marshal
import os
import signal
import socket
import sys

relayed = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, relayed)
server = socket.socket(socket.AF_UNIX)
server.connect(f"{os.path.realpath(sys.argv[0])}.socket")
socket.send_fds(server, [b"."], [0, 1, 2])
server.sendall(marshal.dumps((sys.argv, os.path.realpath("."), dict(os.environ))))

replies = server.makefile()
command = int(replies.readline())
for number in relayed:
    signal.signal(number, lambda number, _: os.kill(command, number))
signal.pthread_sigmask(signal.SIG_UNBLOCK, relayed)
code = int(replies.readline())
os._exit(code if code >= 0 else 128 - code)

"""Ctrl-C ends the process within a second, and without a traceback.

It first raises KeyboardInterrupt, so that the work can tidy up. A library may be deaf to that, or
swallow it, so a thread then ends the process. Whatever is on disk survives a kill at any moment.
"""

import os
import signal
import socket
import sys
import threading
import time
from typing import NoReturn

EXIT_CODE = 130

_GRACE_SECONDS = 0.5

heard = threading.Event()
_spending = threading.Event()


def listen() -> None:
    """A job in the background has been told to ignore Ctrl-C, and goes on doing so."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        return
    signal.signal(signal.SIGINT, _interrupt)
    # Handlers wait for the main thread's next line of Python, but this byte is written at once.
    ear, mouth = socket.socketpair()
    mouth.setblocking(False)
    signal.set_wakeup_fd(mouth.fileno())
    threading.Thread(target=_watch, args=(ear, mouth), daemon=True).start()


def begin_spending() -> None:
    """The last moment to stop with nothing spent. After it, the result gets time to be shown."""
    if heard.is_set():
        raise KeyboardInterrupt
    _spending.set()


def leave() -> NoReturn:
    """Waits for nothing, since a library call that cannot be interrupted may still be running."""
    message = "Stopped."
    if _spending.is_set():
        message += " The look may be in the ledger; repeat the request to see its result."
    wipe_bar = "\r\x1b[K\x1b[?25h" if os.isatty(2) else ""
    try:
        os.write(2, f"{wipe_bar}{message}\n".encode())
    finally:
        os._exit(EXIT_CODE)


def _interrupt(*_: object) -> None:
    if heard.is_set() or _spending.is_set():
        return
    heard.set()
    sys.unraisablehook = lambda _: None  # where it cannot be raised, Python would print it
    raise KeyboardInterrupt


def _watch(ear: socket.socket, mouth: socket.socket) -> None:
    with ear, mouth:
        while ear.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE_SECONDS)
        leave()

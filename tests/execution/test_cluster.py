import socket
import threading

import pytest

from errscope.errors import InputError
from errscope.execution.cluster import connect


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_a_port_that_is_open_but_no_scheduler_is_named(reply, monkeypatch):
    monkeypatch.setattr("errscope.execution.cluster.CONNECT_SECONDS", 1)
    finished = threading.Event()

    def serve():
        with server.accept()[0] as visitor:
            visitor.sendall(reply)
            finished.wait()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler .*{address}"), connect(address):
            pass
        finished.set()

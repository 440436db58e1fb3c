"""A proxy on loopback that makes a server on loopback seem far away, and counts what that costs."""

import contextlib
import queue
import socket
import threading
import time


class Proxy:
    def __init__(self, port, round_trip):
        self._target, self._delay = ("127.0.0.1", port), round_trip / 2
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.connections = self.round_trips = 0
        """A round trip is a connection's handshake, or the server's answer to what the client has said."""
        _start(self._accept)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                _start(self._connect, self._listener.accept()[0])

    def _connect(self, client):
        self.connections += 1
        self.round_trips += 1
        time.sleep(2 * self._delay)
        asked = threading.Event()

        def answer():
            self.round_trips += asked.is_set()
            asked.clear()

        with client, socket.create_connection(self._target) as server:
            back = _start(self._carry, server, client, answer)
            self._carry(client, server, asked.set)
            back.join()

    def _carry(self, source, sink, on_delivery):
        in_flight = queue.Queue()
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def read():
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    in_flight.put((time.monotonic() + self._delay, data))
            in_flight.put(None)

        _start(read)
        with contextlib.suppress(OSError):
            for due, data in iter(in_flight.get, None):
                time.sleep(max(0, due - time.monotonic()))
                on_delivery()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def close(self):
        self._listener.close()


def _start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread

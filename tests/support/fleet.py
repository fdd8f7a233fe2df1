"""Two real ClickHouse shards on loopback, and a proxy in front of the first that can misbehave."""

import contextlib
import http.client
import http.server
import os
import random
import socket
import ssl
import threading
from urllib.parse import parse_qs, urlsplit

from support.perun import ROOT
from support.workloads import output_of


def free_ports(count):
    """The first of some in a row, below those that the kernel gives out by itself."""
    while True:
        first = random.SystemRandom().randrange(20000, 30000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as sockets:
            for port in range(first, first + count):
                sockets.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first


class Cluster:
    def __init__(self, directory):
        self.directory, self.port = directory, free_ports(4)
        self.urls = f"http://127.0.0.1:{self.port} http://127.0.0.1:{self.port + 1}"

    def __enter__(self):
        try:
            assert self.control("start") == f"export PERUN_FLEET_URL='{self.urls}'\n"
        except BaseException:
            self.control("stop")
            raise
        return self

    def __exit__(self, *_):
        self.control("stop")

    def control(self, action, *shards):
        return output_of(ROOT / "contrib/fleet/local-cluster", action, self.directory, *shards,
                         env={**os.environ, "PERUN_FLEET_PORT": str(self.port)})

    def post(self, path, body, headers=None, shard=1):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port
                                                           + shard - 1)) as to:
            to.request("POST", path, body, headers or {})
            answer = to.getresponse()
            return answer.status, answer.read()

    def sql(self, statement, shard=1):
        status, text = self.post("/", statement.encode(), shard=shard)
        assert status == 200, text
        return text.decode().strip()

    def empty(self):
        for shard in 1, 2:
            self.sql("DROP DATABASE IF EXISTS perun", shard)


@contextlib.contextmanager
def proxy(cluster, after=lambda sql: True, certificate=None):
    """Gives its URL. A statement's answer is dropped unless after(statement) is true."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {key: self.headers[key] for key in ("Content-Type", "Authorization")
                       if key in self.headers}
            status, answer = cluster.post(self.path, body, headers)
            if after(parse_qs(urlsplit(self.path).query).get("query", [str(body)])[0]):
                self.send_response(status)
                self.send_header("Content-Length", len(answer))
                self.end_headers()
                self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

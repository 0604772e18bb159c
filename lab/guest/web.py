"""The web server of every remote machine: it serves /srv, and keeps what it is sent in /tmp/received."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORTS = (80, 8000, 8080)


class Handler(SimpleHTTPRequestHandler):
    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        Path("/tmp/received", Path(self.path).name).write_bytes(body)
        self.send_response(204)
        self.end_headers()

    do_POST = do_PUT


if __name__ == "__main__":
    for port in PORTS:
        server = ThreadingHTTPServer(("", port), partial(Handler, directory="/srv"))
        threading.Thread(target=server.serve_forever).start()

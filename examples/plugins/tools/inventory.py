"""An HTTP plugin, on loopback: says which clusters need a service at another size. Takes a port, or 4355."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "example-token"
SIZES: dict[str, list[dict[str, str]]] = {"web": [{"cluster": "west", "size": "large"}]}


class Inventory(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/api/v1/getparams.execute" or self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send_error(403)
            return
        rows = SIZES.get(call["input"]["parameters"]["service"], [])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"output": {"parameters": rows}}).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 4355), Inventory)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()

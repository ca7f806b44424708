"""A chat endpoint on loopback, whose behaviour a test scripts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(text, finish_reason="stop", tokens=30):
    message = {"role": "assistant", "content": text}
    return 200, {
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"completion_tokens": tokens},
    }


def failure(status, message="no"):
    return status, {"error": {"message": message}}


@contextmanager
def serve(respond):
    """`respond(prompt)` gives a status and a body. The result has `url` and what was `received`."""
    endpoint = SimpleNamespace(received=[], keys=set(), headers=set(), respond=respond)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.received.append(request)
            endpoint.keys.add(self.headers["Authorization"])
            endpoint.headers |= set(self.headers.values())
            prompt = request["messages"][0]["content"]
            status, body = endpoint.respond(prompt)
            if isinstance(body, dict) and "usage" in body:
                body = body | {"usage": {"prompt_tokens": len(prompt.split())} | body["usage"]}
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(OSError):  # the client may have given up
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.send_header("Retry-After-Ms", "10")
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield endpoint
        finally:
            server.shutdown()

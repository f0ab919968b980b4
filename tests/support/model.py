"""A small OpenAI-compatible server on loopback. Asked to `run: COMMAND` or `browse: URL`, it calls a tool."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_TOOLS = {"run": ("terminal", "command"), "browse": ("browser_navigate", "url")}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._begin("application/json")
        self.wfile.write(json.dumps({"object": "list", "data": [{"id": "stand-in", "object": "model"}]}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in request:
            return self.send_error(404)
        self.server.requests.append(request)
        deltas, reason = self._turn(request)
        if not request.get("stream"):
            self._begin("application/json")
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "A test"}}
            return self.wfile.write(json.dumps({"id": "1", "model": "stand-in", "choices": [choice]}).encode())
        self._begin("text/event-stream")
        for delta, finish in [*((delta, None) for delta in deltas), ({}, reason)]:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {"id": "1", "object": "chat.completion.chunk", "model": "stand-in", "choices": [choice]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n")

    def _turn(self, request):
        last = request["messages"][-1]
        text = last["content"]
        if isinstance(text, list):  # as parts, where the model has a prompt cache
            text = "".join(part.get("text", "") for part in text)
        if last["role"] == "tool":
            self.server.after_tool()
            output = text  # a web page's comes between warnings, and not as plain JSON
            if output.startswith("{"):
                output = json.JSONDecoder().raw_decode(output)[0].get("output", output)
            return [{"content": piece} for piece in ("The command said:\n\n", "```\n", output, "\n```")], "stop"
        asked = re.search("(run|browse): (.*)", text)
        if not asked or not request.get("tools"):
            return [{"content": "Hello."}], "stop"
        tool, argument = _TOOLS[asked[1]]
        function = {"name": tool, "arguments": json.dumps({argument: asked[2]})}
        call = {"index": 0, "id": f"call_{len(request['messages'])}", "type": "function", "function": function}
        return [{"role": "assistant", "tool_calls": [call]}], "tool_calls"

    def _begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()


class Model(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.requests = []
        self.after_tool = lambda: None  # called while the turn is still open
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def configuration(self):
        """The agent's config.yaml."""
        model = {"provider": "custom", "default": "stand-in", "base_url": f"http://127.0.0.1:{self.port}/v1"}
        return json.dumps({"model": model | {"api_key": "none", "context_length": 128000}})

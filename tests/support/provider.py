"""Stand-in model providers under their real names, over TLS. A launcher reaches them as its upstream proxy."""

import json
import os
import ssl
from urllib.parse import urlsplit

from hermes_bwrap.keys.child.authority import issue
from tests.support import model

HOSTS = ["openrouter.ai", "api.anthropic.com"]


class Handler(model.Handler):
    def do_CONNECT(self):
        if not (context := self.server.contexts.get(self.path.removesuffix(":443"))):
            return self.send_error(403)
        self.send_response(200)
        self.end_headers()
        try:
            with context.wrap_socket(self.connection.dup(), server_side=True) as tls:
                Handler(tls, self.client_address, self.server)
        except OSError:  # the agent leaves some requests early
            return None

    def do_POST(self):
        self.server.credentials.append({self.headers["Authorization"], self.headers["X-Api-Key"]} - {None})
        if not urlsplit(self.path).path.endswith("/v1/messages"):
            return super().do_POST()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        message = {"id": "1", "type": "message", "role": "assistant", "model": "stand-in", "content": []}
        message["usage"] = {"input_tokens": 1, "output_tokens": 1}
        if not request.get("stream"):
            self._begin("application/json")
            whole = {"content": [{"type": "text", "text": "A test"}], "stop_reason": "end_turn"}
            return self.wfile.write(json.dumps(message | whole).encode())
        block, deltas, reason = self._anthropic_turn(request)
        self._begin("text/event-stream")
        for kind, fields in (
            ("message_start", {"message": message}),
            ("content_block_start", {"index": 0, "content_block": block}),
            *(("content_block_delta", {"index": 0, "delta": delta}) for delta in deltas),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}),
            ("message_stop", {}),
        ):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())
        return None

    def _anthropic_turn(self, request):
        """The turn of the OpenAI-compatible model, in Anthropic's form."""
        last = request["messages"][-1]["content"]
        block = {"type": "text", "text": last} if isinstance(last, str) else last[-1]
        is_result = block["type"] == "tool_result"
        message = {"role": "tool" if is_result else "user", "content": block["content" if is_result else "text"]}
        deltas, reason = self._turn({"messages": [message], "tools": request.get("tools")})
        if reason == "stop":
            texts = [{"type": "text_delta", "text": delta["content"]} for delta in deltas]
            return {"type": "text", "text": ""}, texts, "end_turn"
        function = deltas[0]["tool_calls"][0]["function"]
        call = {"type": "tool_use", "id": "toolu_1", "name": function["name"], "input": {}}
        return call, [{"type": "input_json_delta", "partial_json": function["arguments"]}], "tool_use"


class Provider(model.Model):
    def __init__(self, folder):
        self.credentials, self.contexts = [], {}
        for host, text in issue(HOSTS, {str(folder / "provider.pem"): os.devnull}).items():
            (folder / host).write_text(text)
            self.contexts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.contexts[host].load_cert_chain(folder / host)
        super().__init__()
        self.RequestHandlerClass = Handler
        self.env = {"https_proxy": f"http://127.0.0.1:{self.port}", "SSL_CERT_FILE": str(folder / "provider.pem")}

    def __exit__(self, *_):
        self.shutdown()
        super().__exit__()

"""An MCP server on loopback with one tool, behind OAuth: discovery, registration, a code with PKCE, and a token."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOOL = {"name": "greet", "description": "Says hello.", "inputSchema": {"type": "object", "properties": {}}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path.startswith("/.well-known/oauth-protected-resource"):
            return self._reply(200, {"resource": f"{server.url}/mcp", "authorization_servers": [server.url]})
        if path.startswith("/.well-known/oauth-authorization-server"):
            names = {"authorization": "authorize", "token": "token", "registration": "register"}
            endpoints = {f"{name}_endpoint": f"{server.url}/{page}" for name, page in names.items()}
            return self._reply(200, {"issuer": server.url, "response_types_supported": ["code"], **endpoints})
        if path == "/authorize":
            asked = dict(parse_qsl(query))
            server.challenges[code := secrets.token_hex()] = asked["code_challenge"]
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return self._reply(302, {}, Location=back)
        return self._reply(405, {})

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            return self._reply(201, json.loads(body) | {"client_id": "the-agent"})
        if self.path == "/token":
            asked = dict(parse_qsl(body))
            proof = base64.urlsafe_b64encode(hashlib.sha256(asked["code_verifier"].encode()).digest())
            if server.challenges.pop(asked["code"], None) != proof.decode().rstrip("="):
                return self._reply(400, {"error": "invalid_grant"})
            return self._reply(200, {"access_token": server.token, "token_type": "Bearer", "expires_in": 3600})
        if self.headers["Authorization"] != f"Bearer {server.token}":
            hint = f'Bearer resource_metadata="{server.url}/.well-known/oauth-protected-resource"'
            return self._reply(401, {}, **{"WWW-Authenticate": hint})
        return self._call(json.loads(body))

    def _call(self, message):
        if "id" not in message:
            return self._reply(202, {})
        result = {"tools": [TOOL]} if message["method"] == "tools/list" else {}
        if message["method"] == "initialize":
            result = {"protocolVersion": message["params"]["protocolVersion"], "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "own", "version": "1"}
        return self._reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})

    def _reply(self, status, document, **headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class McpServer(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.port, self.token, self.challenges = self.server_address[1], secrets.token_hex(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        super().__exit__()

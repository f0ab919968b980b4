// The test app's side of Hermes's protocol.
const url = process.env.HERMES_DESKTOP_REMOTE_URL;
exports.token = process.env.HERMES_DESKTOP_REMOTE_TOKEN;

// Node would reuse the connection for a WebSocket. If that follows at once, uvicorn still starts its keep-alive timer,
// and closes the WebSocket after five seconds.
exports.status = async (token) => {
  const headers = { Connection: "close", ...(token && { "X-Hermes-Session-Token": token }) };
  return (await fetch(`${url}/api/sessions`, { headers })).status;
};

exports.get = async (path) => {
  const headers = { Connection: "close", "X-Hermes-Session-Token": exports.token };
  return (await fetch(`${url}${path}`, { headers })).json();
};

function connect(onEvent) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/api/ws?token=${exports.token}`);
  const waiting = [];
  socket.onmessage = ({ data }) => {
    for (const message of data.split("\n").filter(Boolean).map((line) => JSON.parse(line))) {
      if (message.method === "event") onEvent(message.params);
      else waiting[message.id](message.result ?? message);
    }
  };
  const call = (method, params) =>
    new Promise((done) => socket.send(JSON.stringify({ jsonrpc: "2.0", id: waiting.push(done) - 1, method, params })));
  return new Promise((done, fail) => Object.assign(socket, { onopen: () => done(call), onerror: fail }));
}

exports.shell = async (command) => (await connect(() => {}))("shell.exec", { command });

exports.turn = (text) =>
  new Promise(async (done, fail) => {
    const events = [];
    const call = await connect((event) => {
      events.push(event);
      if (event.type === "message.complete") done(events);
      if (event.type === "error") fail(new Error(JSON.stringify(event)));
    });
    await call("prompt.submit", { session_id: (await call("session.create", {})).session_id, text });
  });

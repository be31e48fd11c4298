// Requests to the server that this page came from.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function send(path, { query = {}, method = "GET", body, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const options = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Refused(0, "The server does not answer. Is tercet serve still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refused(response.status, detail ?? "The server failed. Its terminal says why.");
}

// The server holds a request for work under way for a while, so asking again at once is cheap.
export async function get(path, query, signal) {
  for (;;) {
    const response = await send(path, { query, signal });
    if (response.status !== 202) return response.json();
  }
}

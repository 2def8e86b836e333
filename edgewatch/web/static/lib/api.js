// The JSON API. Addresses are relative, so the pages work under any sub-path.

/** Who is logged in: name, role, csrf_token, timezone. */
export const session = {};
export const isAdmin = () => session.role === "admin";

/** A template tag that escapes its values: path`cameras/${name}/status`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(address, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${address}?${new URLSearchParams(given)}` : address;
}

async function request(method, address, body) {
  let response;
  try {
    const isFile = body instanceof Blob;
    const headers = { "Content-Type": isFile ? body.type : "application/json", "X-CSRF-Token": session.csrf_token ?? "" };
    response = await fetch(`api/${address}`, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("edgewatch is not answering. Check that it is running.");
  }
  if (response.status === 401 && session.name) forgetLogin();
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export function forgetLogin() {
  delete session.name;
  dispatchEvent(new Event("logged-out"));
}

export const api = {
  get: (address, query = {}) => request("GET", withQuery(address, query)),
  post: (address, body) => request("POST", address, body),
  put: (address, body) => request("PUT", address, body),
  patch: (address, body) => request("PATCH", address, body),
  delete: (address) => request("DELETE", address),
};

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Calls `work` every few seconds while the tab is visible, until `signal` aborts. A failure waits for the next turn. */
export async function poll(seconds, signal, work) {
  for (await sleep(seconds); !signal.aborted; await sleep(seconds)) {
    if (!document.hidden) await work().catch(() => {});
  }
}

/** Resolves to the first answer of `ask` that is not null. */
export async function waitForRunner(ask) {
  for (let pause = 0.15, waited = 0; waited < 120; waited += pause, pause = Math.min(1.5, pause * 1.3)) {
    await sleep(pause);
    const result = await ask();
    if (result?.error) throw new Error(result.error);
    if (result) return result;
  }
  throw new Error("The camera's runner has not answered yet. It will do this as soon as it can.");
}

/** Asks a camera's runner for something, and resolves to its result. */
export async function command(address, body) {
  const { id } = await api.post(address, body);
  return waitForRunner(async () => (await api.get(`commands/${id}`)).result);
}

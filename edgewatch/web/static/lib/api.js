// The JSON API. Addresses are relative, so the pages work under any sub-path.

const LONGEST_ANSWER_SECONDS = 10;

/** Who is logged in: name, role, csrf_token, timezone. */
export const session = {};
export const isAdmin = () => session.role === "admin";

/** A template tag that escapes its values: path`cameras/${name}/status`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(address, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${address}?${new URLSearchParams(given)}` : address;
}

async function send(method, address, body) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? body.type : "application/json", "X-CSRF-Token": session.csrf_token ?? "" };
  try {
    return await fetch(`api/${address}`, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("edgewatch is not answering. Check that it is running.");
  }
}

async function request(method, address, body) {
  let response = await send(method, address, body);
  if (response.status === 403 && method !== "GET" && session.name) {
    // Logging in again in another tab replaces the cookie, and with it the token that this tab holds.
    const { name, csrf_token: token } = session;
    await refreshSession();
    if (session.name === name && session.csrf_token !== token) response = await send(method, address, body);
  }
  if (response.status === 401 && session.name) forgetLogin();
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function refreshSession() {
  const now = await api.get("session");
  if (!session.name) return;
  const changed = now.name !== session.name || now.role !== session.role;
  Object.assign(session, now);
  if (changed) dispatchEvent(new Event("login-changed"));
}

export function forgetLogin() {
  const { name } = session;
  delete session.name;
  dispatchEvent(new CustomEvent("logged-out", { detail: name }));
}

export const api = {
  get: (address, query = {}) => request("GET", withQuery(address, query)),
  post: (address, body) => request("POST", address, body),
  put: (address, body) => request("PUT", address, body),
  patch: (address, body) => request("PATCH", address, body),
  delete: (address) => request("DELETE", address),
};

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/**
 * Calls `work` every few seconds while the tab is visible, until `signal` aborts.
 * `failed` is called when it fails or hangs, because what is on the screen is then out of date.
 */
export async function poll(seconds, signal, work, failed = () => {}) {
  for (await sleep(seconds); !signal.aborted; await sleep(seconds)) {
    if (document.hidden || !session.name) continue;
    const hanging = setTimeout(failed, 1000 * LONGEST_ANSWER_SECONDS);
    await work().catch(failed);
    clearTimeout(hanging);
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
  throw new Error("The camera is busy, and has not answered yet. It will do this as soon as it can.");
}

/** Asks a camera's runner for something, and resolves to its result. */
export async function command(address, body) {
  const { id } = await api.post(address, body);
  return waitForRunner(async () => (await api.get(`commands/${id}`)).result);
}

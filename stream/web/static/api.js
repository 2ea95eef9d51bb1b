// Requests to the listener. Addresses are relative, so that a proxy may serve the page under a path.

// A browser keeps no cookie for a page that another site frames, so there the page holds the token.
const FRAMED = window.top !== window;
let token = "";
try {
  token = (FRAMED && localStorage.getItem("token")) || "";
} catch {} // storage is blocked, so the token is asked for at each visit

/** The listener answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A successful response. Anything else is thrown as an error that is fit to show.
 * @param {string} path
 * @param {RequestInit} options
 */
export async function request(path, options = {}) {
  const unreachable = new Error("The listener cannot be reached.");
  const headers = new Headers(options.headers);
  if (token) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() =>
    Promise.reject(unreachable),
  );
  if (response.ok) return response;
  // An answer that is not JSON comes from a proxy.
  const { error } = await response.json().catch(() => Promise.reject(unreachable));
  throw new Refusal(response.status, error);
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  return (await request(path, { signal })).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** @param {string} typed */
export async function logIn(typed) {
  await post("login", { token: typed });
  if (!FRAMED) return;
  token = typed.trim();
  try {
    localStorage.setItem("token", token);
  } catch {}
}

/**
 * The route's file, fetched into memory, as an address for an element.
 * @param {string} path
 */
export async function fileAddress(path) {
  return URL.createObjectURL(await (await request(path)).blob());
}

/** Whether a plain link to a route would lack the token. */
export function linksAreLocked() {
  return Boolean(token);
}

/** @param {number} seconds */
export function sleep(seconds) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}

// The server's HTTP API. Addresses are relative, so the page also works under a proxy's path prefix.
import { byId } from "./dom.js";

export const get = (path) => call(path, {});

export function post(path, fields, signal) {
  const key = byId("key").value.trim();
  if (!key && !byId("key-field").hidden) {
    return Promise.reject(new Error("This server needs an API key. Enter it at the top of the page."));
  }
  const body = JSON.stringify({ ...fields, api_key: key });
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running.");
  });
  // A proxy's error page is not JSON.
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  // The operator may have added keys since the page was loaded.
  if (response.status === 403 && options.method === "POST") byId("key-field").hidden = false;
  throw new Error(answer?.error ?? `The server's answer cannot be read (status ${response.status}). Try again.`);
}

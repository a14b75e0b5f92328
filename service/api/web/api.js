// The server's HTTP API. Addresses are relative, so the page also works under a proxy's path prefix.
import { byId } from "./dom.js";

const OUT_OF_REACH = "The server cannot be reached. Check that it is running.";
const BUSY = "The server is busy. Try again in a moment.";
const FLAG = / \(--[\w-]+\)/g; // which is for the server's operator

export const get = async (path) => answerOf(await call(path, {}));

export const post = async (path, fields, signal) => answerOf(await send(path, fields, signal));

/** Gives `take` the lines of the answer as they come, some at a time. */
export async function stream(path, fields, signal, take) {
  const response = await send(path, { ...fields, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", done = false; !done; ) {
    const read = await reader.read().catch(() => fail(OUT_OF_REACH));
    done = read.done;
    const texts = (rest + (read.value ?? "\n")).split("\n");
    rest = texts.pop();
    const lines = texts.filter(Boolean).map((text) => JSON.parse(text));
    for (const { error } of lines) if (error) fail(error);
    if (lines.length && !signal.aborted) take(lines);
  }
}

async function send(path, fields, signal) {
  const key = byId("key").value.trim();
  if (!key && !byId("key-field").hidden) fail("This server needs an API key. Enter it at the top of the page.");
  const all = { ...fields, api_key: key };
  const json = () => ({ headers: { "Content-Type": "application/json" }, body: JSON.stringify(all) });
  return call(path, { method: "POST", signal, ...(fields.file ? { body: formOf(all) } : json()) });
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => fail(OUT_OF_REACH));
  if (response.ok) return response;
  // The operator may have added keys since the page was loaded.
  if (response.status === 403 && options.method === "POST") byId("key-field").hidden = false;
  fail(response.status === 429 ? BUSY : (await answerOf(response)).error);
}

/** A proxy's error page is not JSON. */
const answerOf = (response) =>
  response.json().catch(() => fail(`The server's answer cannot be read (status ${response.status}). Try again.`));

function fail(message = OUT_OF_REACH) {
  throw new Error(message.replace(FLAG, ""));
}

import { post } from "./api.js";
import { byId, element } from "./dom.js";
import { Latest } from "./latest.js";

const WANTED = 3;

const panel = byId("alternatives");

/** Asked for apart, and only while the list is open: they widen the beam, which can change the main translation. */
export class Alternatives {
  #asking = new Latest();
  #offered = null;

  constructor() {
    panel.addEventListener("toggle", () => this.#ask());
  }

  clear() {
    this.#offered = null;
    this.#asking.cancel();
    show([], "");
  }

  offer(request, displayed) {
    this.#offered = { request, displayed };
    this.#ask();
  }

  #ask() {
    if (!panel.open || !this.#offered) return this.#asking.cancel();
    const { request, displayed } = this.#offered;
    show([], "Searching…");
    this.#asking.start({
      ask: (signal) => post("translate", { ...request, alternatives: WANTED }, signal),
      show: ({ translatedText, alternatives }) => {
        const others = [translatedText, ...alternatives].filter((text) => text !== displayed).slice(0, WANTED);
        show(others, others.length ? "" : "The model found no other translation.", request.target);
      },
      fail: (message) => show([], message),
    });
  }
}

function show(texts, note, lang) {
  byId("alternative-list").replaceChildren(...texts.map((text) => element("li", { dir: "auto", lang }, text)));
  byId("alternatives-note").textContent = note;
}

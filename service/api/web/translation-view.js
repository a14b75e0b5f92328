import { Alternatives } from "./alternatives.js";
import { stream } from "./api.js";
import { byId, element, listWarnings, percent } from "./dom.js";
import { AUTO, directionOf } from "./languages.js";
import { Latest } from "./latest.js";
import { Pointing } from "./pointing.js";

const input = byId("source");
const output = byId("translation");

export class TranslationView {
  #languages;
  #mostBytes;
  #translating = new Latest();
  #pointing = new Pointing();
  #alternatives = new Alternatives();
  #sourceLanguage;
  #isCurrent = false; // whether the translation on show is that of the text

  constructor(languages, { frontendTimeout, charLimit }) {
    this.#languages = languages;
    this.#mostBytes = charLimit;
    input.addEventListener("input", () => this.refresh(frontendTimeout));
    byId("format").addEventListener("change", () => this.refresh());
    byId("swap").addEventListener("click", () => this.#swap());
    byId("copy").addEventListener("click", copy);
  }

  refresh(delayMs = 0) {
    const { source, target } = this.#languages;
    const request = { q: input.value, source, target, format: byId("format").value };
    this.#isCurrent = false;
    this.#pointing.unlink();
    this.#alternatives.clear();
    this.#translating.cancel();
    const bytes = new TextEncoder().encode(request.q).length;
    if (!request.q.trim() || bytes > this.#mostBytes) {
      const tooLong = `This text is too long: it has ${bytes} bytes, and this server takes ${this.#mostBytes} at a time.`;
      return this.#clear(request, request.q.trim() && `${tooLong} Translate it in parts.`);
    }
    output.ariaBusy = "true";
    Object.assign(byId("copy"), { disabled: true, textContent: "Translating…" });
    const warnings = [];
    let isFirst = true;
    const take = (pieces) => {
      if (isFirst) this.#begin(request, pieces[0].detectedLanguage?.language);
      isFirst = false;
      output.append(...pieces.map(marked));
      warnings.push(...pieces.flatMap((piece) => piece.warnings ?? []));
      listWarnings(byId("warnings"), warnings);
      byId("counterpart").textContent = `Translating… ${percent(pieces.at(-1).progress ?? 1)}`;
    };
    this.#translating.start({
      delayMs,
      ask: (signal) => stream("translate", request, signal, take),
      show: () => this.#finish(request),
      fail: (error) => this.#clear(request, error, true),
    });
  }

  #begin({ source, target, format }, detected) {
    this.#sourceLanguage = detected ?? source;
    const direction = (code) => (format === "text" && code !== AUTO ? directionOf(code) : "auto");
    Object.assign(output, { textContent: "", lang: target, dir: direction(target), ariaBusy: "false" });
    input.dir = byId("source-words").dir = direction(this.#sourceLanguage);
    byId("detected").textContent = detected ? `Detected: ${this.#languages.nameOf(detected)}` : "";
    byId("swap").hidden = !this.#languages.serves(target, this.#sourceLanguage);
    byId("translation-error").textContent = byId("counterpart").textContent = "";
    byId("retry").hidden = true;
    listWarnings(byId("warnings"), []);
  }

  #finish(request) {
    const text = output.textContent;
    this.#isCurrent = Boolean(text);
    // Browsers offer the clipboard only to pages from localhost or over TLS.
    Object.assign(byId("copy"), { hidden: !text || !navigator.clipboard, disabled: false, textContent: "Copy" });
    byId("alternatives").hidden = !text;
    if (!text) return;
    this.#alternatives.offer(request, text);
    this.#pointing.link(request);
  }

  #clear(request, error, mayPass = false) {
    this.#begin(request);
    this.#finish(request);
    byId("translation-error").textContent = error;
    byId("retry").hidden = !mayPass;
  }

  #swap() {
    if (this.#isCurrent) input.value = output.textContent;
    this.#languages.choose(this.#languages.target, this.#sourceLanguage);
  }
}

function marked({ translatedText = "", warnings = [] }) {
  if (!warnings.length || !translatedText) return translatedText;
  return element("mark", { title: warnings.map(({ message }) => message).join(" ") }, translatedText);
}

async function copy() {
  byId("copy").textContent = await navigator.clipboard.writeText(output.textContent).then(
    () => "Copied",
    () => "Cannot copy",
  );
}

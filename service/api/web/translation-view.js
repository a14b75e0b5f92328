import { Alternatives } from "./alternatives.js";
import { post } from "./api.js";
import { byId, element, percent } from "./dom.js";
import { Latest } from "./latest.js";
import { Pointing } from "./pointing.js";

const input = byId("source");
const output = byId("translation");

export class TranslationView {
  #languages;
  #translating = new Latest();
  #pointing = new Pointing();
  #alternatives = new Alternatives();
  #sourceLanguage;

  constructor(languages, typingPauseMs) {
    this.#languages = languages;
    input.addEventListener("input", () => this.refresh(typingPauseMs));
    byId("format").addEventListener("change", () => this.refresh());
    byId("swap").addEventListener("click", () => this.#swap());
    byId("copy").addEventListener("click", copy);
  }

  refresh(delayMs = 0) {
    const { source, target } = this.#languages;
    const request = { q: input.value, source, target, format: byId("format").value };
    this.#pointing.unlink();
    this.#alternatives.clear();
    if (!request.q.trim()) {
      this.#translating.cancel();
      this.#show(request, {});
      return;
    }
    output.ariaBusy = "true";
    this.#translating.start({
      delayMs,
      ask: (signal) => post("translate", request, signal),
      show: (answer) => this.#show(request, answer),
      fail: (error) => this.#show(request, { error }),
    });
  }

  #show(request, { translatedText = "", detectedLanguage, warnings = [], error = "" }) {
    this.#sourceLanguage = detectedLanguage?.language ?? request.source;
    Object.assign(output, { textContent: translatedText, lang: request.target, ariaBusy: "false" });
    byId("translation-error").textContent = error;
    byId("detected").textContent = detectedLanguage ? this.#describe(detectedLanguage) : "";
    const messages = new Set(warnings.map(({ message }) => message));
    byId("warnings").replaceChildren(...[...messages].map((text) => element("li", { className: "warning" }, text)));
    byId("swap").hidden = !this.#languages.serves(request.target, this.#sourceLanguage);
    // Browsers offer the clipboard only to pages from localhost or over TLS.
    Object.assign(byId("copy"), { hidden: !translatedText || !navigator.clipboard, textContent: "Copy" });
    byId("alternatives").hidden = !translatedText;
    if (!translatedText) return;
    this.#alternatives.offer(request, translatedText);
    if (this.#languages.serves(this.#sourceLanguage, request.target)) {
      this.#pointing.link({ source: this.#sourceLanguage, target: request.target });
    }
  }

  #describe({ language, confidence }) {
    return `Detected: ${this.#languages.nameOf(language)} (${percent(confidence / 100)})`;
  }

  #swap() {
    input.value = output.textContent;
    this.#languages.choose(this.#languages.target, this.#sourceLanguage);
  }
}

async function copy() {
  byId("copy").textContent = await navigator.clipboard.writeText(output.textContent).then(
    () => "Copied",
    () => "Cannot copy",
  );
}

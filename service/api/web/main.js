import { get } from "./api.js";
import { AttentionView } from "./attention-view.js";
import { byId } from "./dom.js";
import { FileView } from "./file-view.js";
import { Languages } from "./languages.js";
import { recall, remember } from "./memory.js";
import { TranslationView } from "./translation-view.js";

const RETRY_MS = 2000;

/** The page is served while the models are still loading. */
async function waitForServer() {
  for (;;) {
    try {
      return await Promise.all([get("frontend/settings"), get("languages")]);
    } catch (error) {
      byId("startup-error").textContent = error.message;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const [settings, served] = await waitForServer();
byId("startup-error").textContent = "";
byId("key-field").hidden = !settings.keyRequired;
byId("format").append(...settings.formats.map(({ label, name }) => new Option(label, name)));
document.querySelector("main").hidden = false;

const typingPauseMs = settings.frontendTimeout;
const languages = new Languages(served, settings.language.target.code);
recall(languages);
remember(languages);
const views = [
  new TranslationView(languages, settings),
  new FileView(languages, settings),
  new AttentionView(languages, typingPauseMs),
];
byId("retry").addEventListener("click", () => views.forEach((view) => view.refresh()));
for (const view of views) {
  languages.addEventListener("change", () => view.refresh());
  byId("key").addEventListener("input", () => view.refresh(typingPauseMs));
  view.refresh();
}

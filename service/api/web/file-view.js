import { stream } from "./api.js";
import { byId, listWarnings } from "./dom.js";
import { Latest } from "./latest.js";

const picker = byId("file");
const progress = byId("file-progress");
const download = byId("download");

/** A file that is chosen, or dropped anywhere on the page. */
export class FileView {
  #languages;
  #translating = new Latest();
  #file;
  #done; // the languages that its download is for

  constructor(languages, { supportedFilesFormat }) {
    this.#languages = languages;
    picker.accept = supportedFilesFormat.join();
    picker.addEventListener("change", () => this.#take(picker.files[0]));
    byId("file-retry").addEventListener("click", () => this.refresh());
    for (const name of ["dragover", "drop"]) {
      document.addEventListener(name, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        if (name === "drop") this.#take(event.dataTransfer.files[0]);
      });
    }
  }

  #take(file) {
    if (!file) return;
    [this.#file, this.#done] = [file, null];
    picker.value = ""; // so that it can be chosen again
    byId("file-name").textContent = file.name;
    byId("files").scrollIntoView({ block: "nearest" });
    this.refresh();
  }

  refresh(delayMs = 0) {
    const { source, target } = this.#languages;
    if (!this.#file || this.#done === `${source} ${target}`) return;
    this.#done = null;
    show({ isBusy: true });
    progress.removeAttribute("value");
    let last;
    const take = (lines) => (progress.value = (last = lines.at(-1)).progress ?? 1);
    this.#translating.start({
      delayMs,
      ask: (signal) => stream("translate_file", { file: this.#file, source, target }, signal, take),
      show: () => {
        this.#done = `${source} ${target}`;
        show(last);
      },
      fail: (error) => show({ error }),
    });
  }
}

function show({ isBusy = false, translatedFileUrl = "", warnings = [], error = "" }) {
  progress.hidden = !isBusy;
  download.hidden = !translatedFileUrl;
  download.href = translatedFileUrl.slice(translatedFileUrl.indexOf("download_file"));
  byId("file-error").textContent = error;
  byId("file-retry").hidden = !error;
  listWarnings(byId("file-warnings"), warnings);
}

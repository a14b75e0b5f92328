import { byId } from "./dom.js";

export const AUTO = "auto";
// The server lists Chinese under each code that some client looks for.
const OTHER_SPELLINGS = new Set(["zh-Hans", "zh-CN", "zh-TW"]);

const sourceMenu = byId("source-language");
const targetMenu = byId("target-language");

/** The two language menus, which only ever offer pairs that are served. Fires `change`. */
export class Languages extends EventTarget {
  #served;

  constructor(served, target) {
    super();
    this.#served = served
      .filter(({ code }) => !OTHER_SPELLINGS.has(code))
      .sort((one, other) => one.name.localeCompare(other.name));
    const sources = this.#served.filter(({ targets }) => targets.length);
    sourceMenu.replaceChildren(new Option("Detect language", AUTO), ...sources.map(option));
    this.choose(AUTO, target);
    for (const menu of [sourceMenu, targetMenu]) {
      menu.addEventListener("change", () => this.choose(this.source, this.target));
    }
  }

  get source() {
    return sourceMenu.value;
  }

  get target() {
    return targetMenu.value;
  }

  serves(source, target) {
    return this.#served.some(({ code, targets }) => (source === AUTO || code === source) && targets.includes(target));
  }

  /** Detection can name a language that is not served. */
  nameOf(code) {
    const served = this.#served.find((language) => language.code === code);
    return served?.name ?? new Intl.DisplayNames("en", { type: "language" }).of(code);
  }

  choose(source, target) {
    sourceMenu.value = source;
    targetMenu.replaceChildren(...this.#served.filter(({ code }) => this.serves(source, code)).map(option));
    targetMenu.value = target;
    if (!targetMenu.value) targetMenu.selectedIndex = 0;
    this.dispatchEvent(new Event("change"));
  }
}

const option = ({ code, name }) => new Option(name, code);

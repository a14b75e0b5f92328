import { byId } from "./dom.js";

export const AUTO = "auto";
// The server lists some languages under each code that some client looks for.
const OTHER_SPELLINGS = new Set(["zh-Hans", "zh-CN", "zh-TW", "zt", "pb"]);
const RIGHT_TO_LEFT = new Set(["Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"]);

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
    this.#letSearch(byId("source-search"), sourceMenu);
    this.#letSearch(byId("target-search"), targetMenu);
  }

  /** Typing narrows the menu, and chooses the best that is left. */
  #letSearch(box, menu) {
    box.addEventListener("input", () => {
      const wanted = box.value.trim().toLowerCase();
      const fit = ({ text, value }) => [value, text.toLowerCase()].map((name) => name.indexOf(wanted));
      const found = [...menu.options].filter((each) => fit(each)[0] === 0 || fit(each)[1] >= 0);
      const best = found.find((each) => fit(each)[1] === 0 && each.value !== AUTO) ?? found[0];
      box.ariaInvalid = !best;
      if (wanted && best && !best.selected) {
        best.selected = true;
        this.choose(this.source, this.target);
      }
      for (const each of menu.options) each.hidden = Boolean(best) && !found.some(({ value }) => value === each.value);
    });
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

/** By its language, since a text's first word may be a name in another script. */
export const directionOf = (code) => (RIGHT_TO_LEFT.has(new Intl.Locale(code).maximize().script) ? "rtl" : "auto");

const option = ({ code, name }) => new Option(name, code);

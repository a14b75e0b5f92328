import { post } from "./api.js";
import { byId, isolated } from "./dom.js";
import { Latest } from "./latest.js";
import { fromCodePoints, overlap } from "./spans.js";
import { WordText } from "./word-text.js";

const SETTLE_MS = 40; // a pointer that is only passing over asks nothing of the server
const LONGEST_TEXT = 30_000; // beyond this, an element for every word makes typing lag
const HINT = "Point at a word, or use the arrow keys.";
const CARET_KEYS = /^(Arrow|Home|End|Page)/;

const input = byId("source");
const inputCopy = byId("source-words");
const output = byId("translation");
const note = byId("counterpart");

/** Lights up the word under the mouse, a finger or the caret, and its counterpart on the other side. */
export class Pointing {
  #asking = new Latest();
  #linked = null;
  #pointed;

  constructor() {
    for (const [side, surface] of Object.entries({ source: input, target: output })) {
      const follow = (event) => this.#point(side, this.#linked?.[side].under(event));
      surface.addEventListener("pointerdown", follow);
      surface.addEventListener("pointermove", follow);
      // A finger leaves as soon as it is lifted, and only then can the word be seen.
      surface.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && this.#point(side));
      surface.addEventListener("blur", () => this.#linked?.[side].words.includes(this.#pointed) && this.#point(side));
    }
    input.addEventListener("keyup", ({ key }) => {
      if (CARET_KEYS.test(key)) this.#point("source", this.#linked?.source.atCaret(input.selectionStart));
    });
    output.addEventListener("keydown", (event) => this.#step(event));
  }

  /** The two sides no longer belong together. */
  unlink() {
    this.#linked = null;
    this.#point("source");
    inputCopy.textContent = input.value;
    note.textContent = "";
  }

  link(request) {
    if (input.value.length > LONGEST_TEXT) {
      note.textContent = "This text is too long for pointing at words.";
      return;
    }
    this.#linked = { source: new WordText(inputCopy), target: new WordText(output), request };
    note.textContent = HINT;
  }

  /** They cost the server a second pass, and so are asked for only when a word is first pointed at. */
  #links() {
    const linked = this.#linked;
    if (!linked.links) note.textContent = "Finding the counterparts…";
    linked.links ??= linksFor(linked.request, output.textContent).catch((error) => {
      linked.links = null;
      throw error;
    });
    return linked.links;
  }

  #step(event) {
    if (!this.#linked || event.altKey || event.ctrlKey || event.metaKey) return;
    const { words } = this.#linked.target;
    const now = words.indexOf(this.#pointed);
    const rightwards = output.matches(":dir(rtl)") ? -1 : 1;
    const last = words.length - 1;
    const next = { ArrowRight: now + rightwards, ArrowLeft: now - rightwards, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    this.#point("target", words[Math.max(0, Math.min(next, last))]);
    this.#pointed?.node.scrollIntoView({ block: "nearest" });
  }

  #point(side, word) {
    if (word === this.#pointed) return;
    this.#pointed = word;
    this.#asking.cancel();
    for (const lit of document.querySelectorAll(".pointed, .counterpart")) lit.className = "";
    if (!word) {
      note.textContent = HINT;
      return;
    }
    word.node.className = "pointed";
    const otherSide = side === "source" ? "target" : "source";
    this.#asking.start({
      delayMs: SETTLE_MS,
      ask: () => this.#links(),
      show: (links) => {
        const spans = links.filter((link) => overlap(link[side], word)).map((link) => link[otherSide]);
        light(word, spans, this.#linked[otherSide]);
      },
      fail: (message) => (note.textContent = message),
    });
  }
}

async function linksFor(request, displayed) {
  const { translatedText, alignment } = await post("translate", { ...request, alignment: true });
  // On a GPU, or from another replica, a text can be worded otherwise the second time.
  if (translatedText !== displayed) throw new Error("No links: the server now words this differently.");
  if (!alignment.length) throw new Error("There are no links in this kind of text.");
  const [inSource, inTarget] = [request.q, displayed].map(fromCodePoints);
  return alignment.map((link) => ({
    source: inSource(link.sourceStart, link.sourceEnd),
    target: inTarget(link.targetStart, link.targetEnd),
  }));
}

function light(word, spans, otherSide) {
  const counterparts = otherSide.words.filter((other) => spans.some((span) => overlap(span, other)));
  for (const { node } of counterparts) node.className = "counterpart";
  const named = counterparts.map(({ text }) => text).join(" ");
  note.replaceChildren(isolated(word.text), ...(named ? [" → ", isolated(named)] : [" has no counterpart."]));
}

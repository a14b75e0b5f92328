import { fromCodePoints, overlap, sentencesOf } from "./spans.js";

const LIKELY_SOURCES = 3;

/**
 * Links between the words of a text and of its displayed translation, fetched a sentence at a time.
 *
 * `/explain` runs the bare model, while `/translate` also protects, guards and formats, so the two can differ.
 * An explanation counts only if what it wrote stands, letter for letter, as whole sentences of the translation.
 */
export class WordLinks {
  #source;
  #target;
  #explain;
  #explained = new Map();

  /** `explain(sentence, signal)` calls the server. */
  constructor(source, target, explain) {
    [this.#source, this.#target] = [source, target].map((text) => ({
      text: text.replace(/\s/g, " "), // a sentence may be wrapped over lines
      sentences: sentencesOf(text),
    }));
    this.#explain = explain;
  }

  /** The spans linked to `word`, which is on the side "source" or "target". Null if its sentence has no links. */
  async counterparts(side, word, signal) {
    const otherSide = side === "source" ? "target" : "source";
    for (const passage of this.#passagesToTry(side, word)) {
      const placed = await this.#place(passage, signal);
      if (placed && overlap(placed[side], word)) {
        return placed.links.filter((link) => overlap(link[side], word)).map((link) => link[otherSide]);
      }
    }
    return null;
  }

  /** Single sentences, then pairs, because the browser also ends a sentence at "Mr." and at every line break. */
  #passagesToTry(side, word) {
    const { sentences } = this.#source;
    const likely =
      side === "source"
        ? sentences.filter((sentence) => overlap(sentence, word))
        : nearestFirst(this.#source, placeOf(this.#target, word)).slice(0, LIKELY_SOURCES);
    const index = sentences.indexOf(likely[0]);
    const pairs = [index - 1, index]
      .filter((first) => sentences[first] && sentences[first + 1])
      .map((first) => ({ start: sentences[first].start, end: sentences[first + 1].end }));
    return [...likely, ...pairs];
  }

  async #place(source, signal) {
    const sentence = this.#source.text.slice(source.start, source.end);
    if (!this.#explained.has(sentence)) this.#explained.set(sentence, await this.#explain(sentence, signal));
    const { translation, alignment } = this.#explained.get(sentence);
    const target = nearestFirst(this.#target, placeOf(this.#source, source))
      .filter(({ start }) => this.#target.text.startsWith(translation.replace(/\s/g, " "), start))
      .map(({ start }) => ({ start, end: start + translation.length }))
      .find(({ end }) => this.#target.sentences.some((each) => each.end === end));
    if (!target) return null;
    const inSource = fromCodePoints(this.#source.text, source);
    const inTarget = fromCodePoints(this.#target.text, target);
    const links = alignment.map((link) => ({
      source: inSource(link.sourceStart, link.sourceEnd),
      target: inTarget(link.targetStart, link.targetEnd),
    }));
    return { source, target, links };
  }
}

/** How far through a text's sentences a span begins, from 0 to 1. The two sides need not have equally many. */
function placeOf({ sentences }, span) {
  return (sentences.findIndex((sentence) => overlap(sentence, span)) + 0.5) / sentences.length;
}

function nearestFirst({ sentences }, place) {
  const distance = (index) => Math.abs(index + 0.5 - place * sentences.length);
  return [...sentences.keys()].sort((one, other) => distance(one) - distance(other)).map((index) => sentences[index]);
}

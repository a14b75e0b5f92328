import { element } from "./dom.js";
import { wordsOf } from "./spans.js";

/** An element's text, with each word in an element of its own, so that it can be found and lit. */
export class WordText {
  /** Each is a span, with its `text` and its `node`. */
  words = [];

  constructor(container) {
    container.normalize(); // a word may have come in two pieces
    this.#wrap(container, 0);
  }

  /** Elements, such as the marks of warnings, stay. */
  #wrap(parent, offset) {
    for (const child of [...parent.childNodes]) {
      const text = child.textContent;
      if (child instanceof Text) child.replaceWith(this.#partsOf(text, offset));
      else this.#wrap(child, offset);
      offset += text.length;
    }
  }

  #partsOf(text, offset) {
    const parts = new DocumentFragment();
    let done = 0;
    for (const { start, end } of wordsOf(text)) {
      const word = text.slice(start, end);
      const node = element("span", {}, word);
      this.words.push({ start: offset + start, end: offset + end, text: word, node });
      parts.append(text.slice(done, start), node);
      done = end;
    }
    parts.append(text.slice(done));
    return parts;
  }

  /** Looks through whatever lies on top, such as the textarea. */
  under({ clientX, clientY }) {
    const stack = document.elementsFromPoint(clientX, clientY);
    return this.words.find(({ node }) => stack.includes(node));
  }

  atCaret(offset) {
    return this.words.findLast(({ start, end }) => start <= offset && offset <= end);
  }
}

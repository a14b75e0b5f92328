import { post } from "./api.js";
import { drawDiagram, drawQueries } from "./attention-diagram.js";
import { byId } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { drawHeads, markHead } from "./head-grid.js";
import { AUTO } from "./languages.js";
import { Latest } from "./latest.js";
import { bestAligning, openOnPronoun, openOnSharpest } from "./openings.js";

const KINDS = {
  encoder: {
    note: "Reading the sentence, each token gathers from all the others. Pick a token, and a head below.",
    activity: "Reading",
    tokens: ({ sourceTokens }) => [sourceTokens, sourceTokens],
  },
  decoder: {
    note: "To write a token, the decoder looks at what it has written so far. All that comes later is masked.",
    activity: "Writing",
    // The step that writes a token is fed the one before it.
    tokens: ({ targetTokens }) => [targetTokens, ["<start>", ...targetTokens.slice(0, -1)]],
    masked: true,
  },
  cross: {
    note: "To write a token, the decoder looks back at the source. Word counterparts come from heads like these.",
    activity: "Writing",
    tokens: ({ sourceTokens, targetTokens }) => [targetTokens, sourceTokens],
  },
};

const input = byId("sentence");
const panel = byId("weights");

export class AttentionView {
  #languages;
  #explaining = new Latest();
  #edited = false;
  #example;
  #explanation;
  #shown; // the chosen kind's weights and tokens
  #chosen; // layer, head and query
  #picked = {}; // those of them that a person chose
  #token;
  #kind;

  constructor(languages, typingPauseMs) {
    this.#languages = languages;
    input.addEventListener("input", () => {
      this.#edited = true;
      this.refresh(typingPauseMs);
    });
    byId("kinds").addEventListener("change", () => this.#openKind());
    for (const axis of ["layer", "head"]) {
      byId(axis).addEventListener("change", ({ target }) => this.#pick({ [axis]: target.selectedIndex }));
    }
  }

  refresh(delayMs = 0) {
    const { source, target } = this.#languages;
    const fitting = EXAMPLES.filter(
      ({ language }) => (source === AUTO || source === language) && this.#languages.serves(language, target),
    );
    if (!this.#edited) input.value = fitting[0]?.sentence ?? "";
    const example = fitting.find(({ sentence }) => sentence === input.value);
    const request = { q: input.value, source: example?.language ?? source, target, attention: true };
    if (!request.q.trim()) {
      this.#explaining.cancel();
      showState({ hidden: true });
      return;
    }
    panel.ariaBusy = "true";
    this.#explaining.start({
      delayMs,
      ask: (signal) => post("explain", request, signal),
      show: (explanation) => {
        this.#explanation = explanation;
        this.#example = example;
        showState({ hidden: false });
        this.#openKind();
      },
      fail: (error) => showState({ hidden: true, error }),
    });
  }

  #openKind() {
    const name = byId("kinds").querySelector(":checked").value;
    const { note, activity, tokens, masked } = KINDS[name];
    const weights = this.#explanation.attention[name];
    const [queries, keys] = tokens(this.#explanation);
    this.#shown = { weights, queries, keys, masked };
    byId("kind-note").textContent = note;
    byId("queries-title").textContent = activity;
    // The encoder and the decoder may differ in depth.
    byId("layer").replaceChildren(...weights.map(numberedOption));
    byId("head").replaceChildren(...weights[0].map(numberedOption));
    drawHeads(weights, (place) => this.#pick(place));
    const opening = this.#opening(name);
    const kept = name === this.#kind && !this.#example ? { ...opening, ...this.#chosen } : opening;
    const { layer, head, query } = { ...kept, ...this.#picked };
    const within = (index, list) => Math.min(index, list.length - 1);
    const sameToken = "query" in this.#picked && queries[query] !== this.#token ? queries.indexOf(this.#token) : -1;
    const place = { layer: within(layer, weights), head: within(head, weights[0]) };
    place.query = sameToken < 0 ? within(query, queries) : sameToken;
    this.#kind = name;
    drawQueries(queries, place.query, (query) => this.#pick({ query }));
    this.#choose(place);
  }

  #opening(kind) {
    const { weights, queries } = this.#shown;
    const onPronoun = kind === "encoder" && this.#example && openOnPronoun(weights, queries, this.#example);
    const aligning = kind === "cross" && bestAligning(weights, queries, this.#explanation.alignmentHeads);
    return { ...(onPronoun || openOnSharpest(weights, queries)), ...aligning };
  }

  /** What a person has picked stays, whatever the sentence and the kind. */
  #pick(change) {
    this.#choose(change);
    const { layer, head, query } = this.#chosen;
    Object.assign(this.#picked, "query" in change ? { query } : { layer, head });
    if ("query" in change) this.#token = this.#shown.queries[query];
  }

  #choose(change) {
    const { layer, head, query } = (this.#chosen = { ...this.#chosen, ...change });
    byId("layer").selectedIndex = layer;
    byId("head").selectedIndex = head;
    markHead(layer, head);
    drawDiagram(this.#shown, query, this.#shown.weights[layer][head][query]);
  }
}

function showState({ hidden, error = "" }) {
  Object.assign(panel, { hidden, ariaBusy: "false" });
  byId("attention-error").textContent = error;
}

const numberedOption = (_, index) => new Option(index + 1);

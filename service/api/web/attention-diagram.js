// Two columns of tokens, with a thread from the chosen one on the left to each that it looks at on the right.
import { byId, element, isolated, percent } from "./dom.js";

const FAINTEST = 0.005;
const WIDEST_THREAD_PX = 7;

const threads = byId("threads");

export function drawQueries(tokens, chosen, choose) {
  const rows = tokens.map((token, index) => {
    const radio = { type: "radio", name: "query", checked: index === chosen, onchange: () => choose(index) };
    return element("label", {}, element("input", radio), tokenLabel(token));
  });
  byId("queries").replaceChildren(...rows);
}

/** `row` holds the weight that token `query` gives to each key. */
export function drawDiagram({ queries, keys, masked }, query, row) {
  byId("keys").replaceChildren(...keys.map((token, key) => keyRow(token, row[key], masked && key > query)));
  const rows = Math.max(queries.length, keys.length);
  threads.setAttribute("viewBox", `0 0 1 ${rows}`);
  threads.style.setProperty("--rows", rows);
  threads.replaceChildren(...row.flatMap((weight, key) => (weight < FAINTEST ? [] : [thread(query, key, weight)])));
  keepInView(byId("queries").children[query]);
  const most = Math.max(...row);
  const strongest = [tokenLabel(queries[query]), " looks most at ", tokenLabel(keys[row.indexOf(most)])];
  byId("strongest").replaceChildren(...strongest, ` (${percent(most)})`);
}

/** Within the diagram's own box, so that the page does not move. */
function keepInView(row) {
  const [box, inner] = [byId("diagram"), row].map((each) => each.getBoundingClientRect());
  if (inner.top < box.top || inner.bottom > box.bottom) byId("diagram").scrollTop += inner.top - box.top - box.height / 2;
}

/** The mark for a word's start is only shown where it is the whole token. */
const tokenLabel = (token) => isolated(token.replace(/^▁(?=.)/, ""));

function keyRow(token, weight, masked) {
  const amount = masked ? "masked" : weight < FAINTEST ? "" : percent(weight);
  const row = element("li", {}, tokenLabel(token), element("span", { className: "note" }, amount));
  row.classList.toggle("masked", Boolean(masked));
  row.style.setProperty("--weight", weight);
  return row;
}

function thread(query, key, weight) {
  const [from, to] = [query + 0.5, key + 0.5];
  const path = document.createElementNS(threads.namespaceURI, "path");
  path.setAttribute("d", `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}`);
  path.setAttribute("stroke-width", 1 + (WIDEST_THREAD_PX - 1) * weight);
  path.setAttribute("opacity", 0.15 + 0.85 * Math.sqrt(weight));
  return path;
}

// Which head and token to show first. Most heads look at punctuation or the end token, so the weights decide.
// `weights` is indexed by layer, head, attending token (query) and attended token (key).
import { overlap } from "./spans.js";

/** The head in which the pronoun looks hardest at its noun. Null if the tokens do not spell both. */
export function openOnPronoun(weights, tokens, { pronoun, noun }) {
  const [query] = tokensOfWord(tokens, pronoun);
  const keys = tokensOfWord(tokens, noun);
  if (query === undefined || !keys.length) return null;
  return { ...bestHead(weights, (rows) => sum(keys.map((key) => rows[query][key]))), query };
}

/** The head in which the most tokens are each looked at sharply, and a long token, well into the sentence. */
export function openOnSharpest(weights, tokens) {
  const sharpness = (rows) => sum(rows[0].map((_, key) => Math.max(...rows.map((row) => row[key]))));
  const middle = Math.floor((tokens.length - 1) / 2);
  const lengths = tokens.slice(middle, -1).map((token) => token.length);
  return { ...bestHead(weights, sharpness), query: middle + Math.max(0, lengths.indexOf(Math.max(...lengths))) };
}

/** Of the heads that export found to follow words, the one in which this sentence's words look at the most tokens. */
export function bestAligning(weights, tokens, heads) {
  const reach = ([layer, head]) => {
    const rows = weights[layer][head].filter((_, query) => /^▁./.test(tokens[query]));
    return new Set(rows.map((row) => row.indexOf(Math.max(...row)))).size;
  };
  const [layer, head] = heads.reduce((best, each) => (reach(each) > reach(best) ? each : best));
  return { layer, head };
}

function bestHead(weights, scoreOf) {
  const { layer, head } = weights
    .flatMap((heads, layer) => heads.map((rows, head) => ({ layer, head, score: scoreOf(rows) })))
    .reduce((best, each) => (each.score > best.score ? each : best));
  return { layer, head };
}

/** A word may take several tokens. The first of them starts with "▁". */
function tokensOfWord(tokens, word) {
  const found = new RegExp(`(?<=▁)${word}(?!\\p{L})`, "u").exec(tokens.join(""));
  if (!found) return [];
  const wanted = { start: found.index, end: found.index + word.length };
  let end = 0;
  const spans = tokens.map((token) => ({ start: end, end: (end += token.length) }));
  return [...spans.keys()].filter((index) => overlap(spans[index], wanted));
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

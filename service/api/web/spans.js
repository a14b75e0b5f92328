// A span is `{ start, end }`: a half-open range of a text, in UTF-16 units.

export const overlap = (one, other) => one.start < other.end && other.start < one.end;

export function wordsOf(text) {
  return segments(text, "word")
    .filter(({ isWordLike }) => isWordLike)
    .map(({ index, segment }) => ({ start: index, end: index + segment.length }));
}

export function sentencesOf(text) {
  return segments(text, "sentence")
    .filter(({ segment }) => segment.trim())
    .map(({ index, segment }) => ({ start: index + segment.search(/\S/), end: index + segment.trimEnd().length }));
}

/** The server counts code points. Returns a function from its offsets within `within` to a span of the whole text. */
export function fromCodePoints(text, within) {
  const offsets = [within.start];
  for (const character of text.slice(within.start, within.end)) offsets.push(offsets.at(-1) + character.length);
  return (start, end) => ({ start: offsets[start], end: offsets[end] });
}

const segments = (text, granularity) => [...new Intl.Segmenter("en", { granularity }).segment(text)];

// A span is `{ start, end }`: a half-open range of a text, in UTF-16 units.

export const overlap = (one, other) => one.start < other.end && other.start < one.end;

export function wordsOf(text) {
  return [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)]
    .filter(({ isWordLike }) => isWordLike)
    .map(({ index, segment }) => ({ start: index, end: index + segment.length }));
}

/** The server counts code points. Returns a function from its offsets to a span. */
export function fromCodePoints(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return (start, end) => ({ start: offsets[start], end: offsets[end] });
}

// What was typed and chosen outlasts a reload, or a visit to another page. It goes when the tab is closed.
import { byId } from "./dom.js";

const FIELDS = ["source", "key", "format"];
const NAME = "tolka";

export function recall(languages) {
  const kept = JSON.parse(guarded(() => sessionStorage.getItem(NAME)) ?? "{}");
  for (const id of FIELDS) if (kept[id]) byId(id).value = kept[id];
  byId("format").value ||= "text";
  if (languages.serves(kept.from, kept.to)) languages.choose(kept.from, kept.to);
}

export function remember(languages) {
  const save = () => {
    const fields = Object.fromEntries(FIELDS.map((id) => [id, byId(id).value]));
    const kept = JSON.stringify({ ...fields, from: languages.source, to: languages.target });
    guarded(() => sessionStorage.setItem(NAME, kept));
  };
  for (const id of FIELDS) byId(id).addEventListener("input", save);
  languages.addEventListener("change", save);
}

/** Storage may be full, or turned off. */
function guarded(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

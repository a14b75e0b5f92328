export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so nothing that is typed or translated is ever read as markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Keeps right-to-left text from reordering what surrounds it. */
export const isolated = (text) => element("bdi", {}, text);

export const percent = (share) => `${Math.round(100 * share)}%`;

export function listWarnings(list, warnings) {
  const messages = new Set(warnings.map(({ message }) => message));
  list.replaceChildren(...[...messages].map((text) => element("li", { className: "warning" }, text)));
}

// A small picture of every head's weights: a row of pictures for each layer.
import { byId, element } from "./dom.js";

const grid = byId("heads");

export function drawHeads(weights, choose) {
  grid.style.setProperty("--heads", weights[0].length);
  const number = (index) => element("small", { className: "note" }, index + 1);
  const cells = weights.flatMap((heads, layer) => [
    number(layer),
    ...heads.map((rows, head) => {
      const picture = element("span");
      picture.style.maskImage = `url("${maskOf(rows)}")`;
      // The keyboard has the layer and head menus, which spare it dozens of stops.
      const button = { tabIndex: -1, title: nameOf(layer, head), onclick: () => choose({ layer, head }) };
      return element("button", button, picture);
    }),
  ]);
  grid.replaceChildren(element("small"), ...weights[0].map((_, head) => number(head)), ...cells);
}

export function markHead(layer, head) {
  for (const button of grid.querySelectorAll("button")) button.ariaPressed = button.title === nameOf(layer, head);
}

const nameOf = (layer, head) => `Layer ${layer + 1}, head ${head + 1}`;

function maskOf(rows) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const pixels = new ImageData(canvas.width, canvas.height);
  // The square root keeps small weights visible.
  rows.flat().forEach((weight, index) => (pixels.data[4 * index + 3] = 255 * Math.sqrt(weight)));
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

// The heat maps that console/heat.py packs: one canvas pixel for each of their bytes.
"use strict";

const TOP_LEVEL = 100;

// What each layer shows, for the legend and beside the value under the pointer.
const HEAT_WORDS = {
  remaining: {
    title: "Where a target that has not been seen may be.",
    note: (square) => `For each ${square}. Finds do not change it.`,
    value: (share, square) => `${chance(share)} in a ${square}`,
  },
  searched: {
    title: "The chance that a target there would have been detected.",
    note: () => "",
    value: (share) => `${percent(share)} chance of detection`,
  },
  planner: {
    title: "Where the planners think the targets are.",
    note: (square) => `For each ${square}.`,
    value: (share, square) => `${chance(share)} in a ${square}`,
  },
};

class Heat {
  constructor(map, scene) {
    this.scene = scene;
    this.square = `${scene.setting.cell_size_m} m square`;
    this.canvas = element("canvas.heat");
    // Leaflet's SVG overlay places any element.
    this.overlay = L.svgOverlay(this.canvas, [[0, 0], [1, 1]], { pane: "heat" }).addTo(map);
    this.buttons = [...byId("layers").querySelectorAll("button")];
    for (const button of this.buttons) button.addEventListener("click", () => this.choose(button.value));
    this.choose("remaining");
  }

  choose(name) {
    this.name = name;
    for (const button of this.buttons) button.setAttribute("aria-pressed", button.value === name);
    byId("legend-title").textContent = HEAT_WORDS[name].title;
    this.draw();
  }

  draw() {
    const { scene } = this;
    const maps = scene.section("heat");
    for (const button of this.buttons) button.hidden &&= !maps.has(button.value);
    if (maps.get(this.name) !== this.shown) this.paint(maps.get(this.name));
    const planned = this.name === "planner" && scene.fleet("planner");
    // Planners rightly fall silent once the search is over.
    const expected = scene.vehicles.some(({ status }) => status?.phase === "searching");
    const stale = Boolean(planned) && expected && scene.isStale(planned, scene.setting.heat_stale_s);
    this.canvas.classList.toggle("stale", stale);
    setText(byId("legend-note"), stale ? `${age(scene.now - planned.at)} old.` : HEAT_WORDS[this.name].note(this.square));
  }

  paint(heat) {
    this.shown = heat;
    this.canvas.hidden = !heat;
    if (!heat) return;
    const { rows, cols, spacing_m: spacing, scale } = heat;
    const { colours, image: ramp } = this.scene.setting.ramps[heat.ramp];
    const image = new ImageData(cols, rows);
    this.levels = bytesOf(heat.levels);
    const [pixels, palette] = [new Uint32Array(image.data.buffer), new Uint32Array(256)];
    new Uint8Array(palette.buffer).set(colours.flatMap((colour) => [...colour, 255]));
    for (let row = 0; row < rows; row++) {
      const start = (rows - 1 - row) * cols; // row 0 is south
      for (let col = 0; col < cols; col++) pixels[start + col] = palette[this.levels[row * cols + col]];
    }
    Object.assign(this.canvas, { width: cols, height: rows }).getContext("2d").putImageData(image, 0, 0);
    this.overlay.setBounds(L.latLngBounds([0, 0], [rows * spacing, cols * spacing]));
    if (byId("legend-ramp").src !== ramp) byId("legend-ramp").src = ramp;
    [...byId("legend-scale").children].forEach((label, index) => setText(label, scale[index]));
  }

  // In words, or nothing outside the area.
  valueAt([east, north]) {
    if (!this.shown) return "";
    const { cols, spacing_m: spacing, top, power } = this.shown;
    const [row, col] = [north, east].map((metres) => Math.floor(metres / spacing));
    const level = col >= 0 && col < cols ? this.levels[row * cols + col] : undefined;
    return level <= TOP_LEVEL ? HEAT_WORDS[this.name].value(top * (level / TOP_LEVEL) ** power, this.square) : "";
  }
}

// What ties the map to the ground: the background, the features from console/ground.py, and the place under the pointer.
"use strict";

// Across the area: below the first there is room for no label, and above the second for all.
const [SMALL_PX, ENLARGED_PX] = [420, 1800];

const place = ([east, north]) => [north, east];

// Leaflet reads strings as markup, so it is only ever given elements.
function pin(content, options = {}) {
  const icon = L.divIcon({ html: content, className: "pin", iconSize: [0, 0] });
  return L.marker([0, 0], { icon, interactive: false, keyboard: false, ...options });
}

const Background = L.TileLayer.extend({
  // An area can straddle the antimeridian.
  getTileUrl({ x, y, z }) {
    const across = 2 ** z;
    return L.TileLayer.prototype.getTileUrl.call(this, { x: ((x % across) + across) % across, y, z });
  },
});

// Degrees and the grid reference, as far as the fit reaches.
function positionWords(positions, point) {
  if (!positions) return [];
  const { middle, reach_m: reach, powers, weights, system, zone, squares } = positions;
  const [x, y] = point.map((metres, axis) => (metres - middle[axis]) / reach);
  if (Math.max(Math.abs(x), Math.abs(y)) > 1) return [];
  const fitted = (row) => row.reduce((sum, weight, term) => sum + weight * x ** powers[term][0] * y ** powers[term][1], 0);
  const [latitude, longitude, ...utm] = weights.map(fitted);
  const words = [degrees(latitude, ((longitude + 540) % 360) - 180)];
  const square = squares[utm.map((metres) => Math.floor(metres / 1e5)).join(" ")];
  if (!square) return words;
  const [easting, northing] = utm.map((metres) => String(Math.floor(metres)).padStart(7, "0"));
  const reference = system === "utm" ? `${easting.slice(1)}E ${northing}N` : `${square} ${easting.slice(2)} ${northing.slice(2)}`;
  return [`${zone} ${reference}`, ...words];
}

class Ground {
  constructor(map, scene, heat) {
    const { ground, vehicles, tiles } = scene.setting;
    const add = (layer) => layer.addTo(map);
    const mark = (point, node) => add(pin(node, { pane: "ground" }).setLatLng(place(point)));
    if (tiles) {
      add(new Background(tiles.url, { minNativeZoom: tiles.min_zoom, maxNativeZoom: tiles.max_zoom, maxZoom: 22 }));
      byId("stage").classList.add("tiled");
    }
    byId("credit").textContent = [ground.note, tiles?.credit].filter(Boolean).join(". ");
    const renderer = L.svg({ pane: "ground", padding: 0.5 });
    for (const { kind, lines, label, label_at: at, crowded } of ground.features) {
      const style = { renderer, className: `ground-${kind}`, interactive: false, noClip: true };
      if (lines.length) add(L.polyline(lines.map((line) => line.map(place)), style));
      if (kind === "marker") mark(at, element("span.spot"));
      if (label) mark(at, element(`span.label-${kind}${crowded ? ".crowded" : ""}`, label));
    }
    for (const { name, launch } of vehicles) {
      add(pin(tinted(element("span.launch", "H"), scene.colour(name)), { zIndexOffset: -1000 }).setLatLng(place(launch)));
    }
    const fitLabels = () => {
      const [from, to] = ground.bounds.map((corner) => map.project(place(corner)));
      byId("map").classList.toggle("enlarged", from.distanceTo(to) > ENLARGED_PX);
      byId("map").classList.toggle("small", from.distanceTo(to) < SMALL_PX);
    };
    map.on("zoomend", fitLabels);
    fitLabels();
    // A finger has no pointer, so a tap does the same.
    map.on("mousemove click", ({ latlng: { lat, lng } }) => {
      const words = [...positionWords(ground.positions, [lng, lat]), heat.valueAt([lng, lat])];
      setText(byId("pointer"), words.filter(Boolean).join(" · "));
    });
  }
}

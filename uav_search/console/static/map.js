// The map. Leaflet's "latitude" and "longitude" are north and east here, so cells, tracks and finds line up exactly.
"use strict";

const INK = "#15202b";
const FIND_COLOURS = { unconfirmed: "#ffd21f", confirmed: "#14a44d", weak: "#fff", rejected: "#aab2ba" };
const LOW_MAP_PX = 320;
const RECENT_CELLS = 6; // the length of track that is drawn bold

// Scales the map frame to Web Mercator's zoom levels about the middle of the area, so that ordinary tiles fit.
function mapFrame({ x_per_m: xPerM, x, y_per_m: yPerM, y }) {
  const { scale, zoom } = L.CRS;
  return L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(xPerM, x, yPerM, y), scale, zoom });
}

class SearchMap {
  constructor(scene) {
    const { setting } = scene;
    this.scene = scene;
    this.map = L.map("map", {
      crs: mapFrame(setting.mercator),
      renderer: L.canvas({ padding: 0.3 }),
      attributionControl: false,
      zoomControl: false,
      zoomSnap: 0,
      minZoom: 4,
      maxZoom: 22,
    });
    this.map.createPane("heat").style.zIndex = 300;
    this.map.createPane("ground").style.zIndex = 350;
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.map);
    this.fit();
    this.heat = new Heat(this.map, scene);
    new Ground(this.map, scene, this.heat);
    this.vehicles = new Map(setting.vehicles.map(({ name }) => [name, new VehicleOnMap(this.map, scene, name)]));
    this.finds = L.layerGroup().addTo(this.map);
    this.findPins = new Map();
    this.clues = L.layerGroup().addTo(this.map);
    this.links = L.polyline([], { color: INK, weight: 2, dashArray: "4 5", interactive: false }).addTo(this.map);
    this.places = L.layerGroup().addTo(this.map);
    this.targets = L.layerGroup();
    this.adviceChanged = scene.watcher("advice");
    this.findsChanged = scene.watcher("finds");
    this.cluesChanged = scene.watcher("clues");
    this.targetsChanged = scene.watcher("targets");
    this.onFindChosen = () => {};
    this.wireControls();
  }

  wireControls() {
    let moved = false; // until the user moves the map, it follows the window's size
    const act = (id, action) => byId(id).addEventListener("click", action);
    for (const kind of ["pointerdown", "wheel"]) byId("map").addEventListener(kind, () => (moved = true));
    act("zoom-in", () => (moved = this.map.zoomIn()));
    act("zoom-out", () => (moved = this.map.zoomOut()));
    act("zoom-fit", () => (moved = this.fit()));
    new ResizeObserver(() => {
      this.map.invalidateSize();
      if (!moved) this.fit();
    }).observe(byId("map"));
    byId("truth").hidden = !this.scene.setting.simulated;
    act("truth", () => {
      const shown = !this.map.hasLayer(this.targets);
      byId("truth").setAttribute("aria-pressed", shown);
      this.map[shown ? "addLayer" : "removeLayer"](this.targets);
    });
  }

  fit() {
    // On a low screen the buttons are beside the area, and not over it.
    const low = this.map.getSize().y < LOW_MAP_PX;
    const padding = low ? {} : { paddingTopLeft: [0, 44], paddingBottomRight: [20, 36] };
    this.map.fitBounds(this.scene.setting.ground.bounds.map(place), { ...padding, animate: false });
  }

  show(point) {
    this.map.panTo(place(point));
  }

  draw() {
    this.heat.draw();
    for (const vehicle of this.scene.vehicles) this.vehicles.get(vehicle.name).draw(vehicle);
    if (this.findsChanged()) this.drawFinds();
    if (this.cluesChanged()) this.drawClues();
    if (this.adviceChanged()) this.drawPlaces();
    if (this.targetsChanged()) this.drawTargets();
  }

  drawFinds() {
    const finds = this.scene.section("finds");
    const linked = ({ point, may_be: others }) => others.filter((id) => finds.has(id)).map((id) => [point, finds.get(id).point].map(place));
    this.links.setLatLngs([...finds.values()].flatMap(linked));
    for (const [id, { layer }] of this.findPins) {
      if (finds.has(id)) continue;
      this.finds.removeLayer(layer);
      this.findPins.delete(id);
    }
    for (const [id, find] of finds) {
      if (!this.findPins.has(id)) {
        const label = element("span");
        const marker = pin(label, { interactive: true }).on("click", () => this.onFindChosen(id));
        const circle = L.circle([0, 0], { radius: 1, interactive: false, color: INK, weight: 1, fillOpacity: 0.35 });
        this.findPins.set(id, { label, marker, circle, layer: L.layerGroup([circle, marker]) });
        this.finds.addLayer(this.findPins.get(id).layer);
      }
      const drawn = this.findPins.get(id);
      if (drawn.find === find) continue;
      drawn.find = find;
      drawn.label.className = `find-number ${find.standing}`;
      drawn.label.textContent = find.number ?? "·";
      drawn.marker.setLatLng(place(find.point)).setZIndexOffset(["weak", "rejected"].includes(find.standing) ? 0 : 2000);
      drawn.circle.setLatLng(place(find.point)).setRadius(find.error_radius_m);
      drawn.circle.setStyle({ fillColor: FIND_COLOURS[find.standing] });
    }
  }

  drawClues() {
    this.clues.clearLayers();
    for (const { label, point, radius_m: radius, withdrawn } of this.scene.section("clues").values()) {
      if (!point || withdrawn) continue;
      this.clues.addLayer(pin(element("span.label-clue", label)).setLatLng(place(point)));
      this.clues.addLayer(clueCircle(point, radius));
      this.clues.addLayer(pin(element("span.clue", "?")).setLatLng(place(point)));
    }
  }

  drawPlaces() {
    this.places.clearLayers();
    for (const { letter, point } of this.scene.section("advice").get("")?.places ?? []) {
      this.places.addLayer(pin(element("span.next", letter), { zIndexOffset: -2000 }).setLatLng(place(point)));
    }
  }

  drawTargets() {
    this.targets.clearLayers();
    for (const point of this.scene.section("targets").get("") ?? []) {
      const style = { radius: 5, color: "#fff", weight: 2, fillColor: "#e0009d", fillOpacity: 1, interactive: false };
      this.targets.addLayer(L.circleMarker(place(point), style));
    }
  }
}

function clueCircle(point, radius) {
  return L.circle(place(point), { radius, color: INK, weight: 2, dashArray: "2 6", fill: false, interactive: false });
}

class VehicleOnMap {
  constructor(map, scene, name) {
    const color = scene.colour(name);
    const line = (style) => L.polyline([], { color, interactive: false, ...style }).addTo(map);
    this.map = map;
    this.scene = scene;
    this.trackName = `track/${name}`;
    this.trackChanged = scene.watcher(this.trackName);
    this.track = line({ weight: 1.5, opacity: 0.4 });
    this.recent = line({ weight: 3.5, opacity: 0.95 });
    this.ahead = line({ weight: 2.5, dashArray: "2 7" });
    this.footprint = L.polygon([], { color, weight: 1, fillOpacity: 0.15, interactive: false }).addTo(map);
    this.waypoint = L.circleMarker([0, 0], { color, radius: 6, weight: 2.5, fillColor: "#fff", fillOpacity: 1 });
    this.arrow = svg("svg", { viewBox: "-16 -16 32 32" }, svg("path", { d: "M14 0-10 10-5 0-10-10Z" }));
    this.label = element("span.label");
    this.body = tinted(element("div.aircraft", this.arrow, this.label), color);
    this.marker = pin(this.body);
  }

  draw({ name, pose, status, sensing, waypoint, intent, path, finished, silent }) {
    const corners = this.scene.list(this.trackName);
    if (this.trackChanged()) this.track.setLatLngs(unbroken(corners));
    const stale = !finished && this.scene.isStale(pose);
    const searching = Boolean(pose) && !silent && status.phase === "searching";
    this.toggle(this.marker, pose);
    this.toggle(this.waypoint, searching && waypoint);
    this.recent.setLatLngs(pose ? tail(corners, pose.point, RECENT_CELLS * this.scene.setting.cell_size_m) : []);
    this.recent.setStyle({ opacity: stale || finished ? 0.4 : 0.95, weight: stale || finished ? 1.5 : 3.5 });
    const ahead = !searching ? [] : waypoint ? [pose.point, waypoint, ...(intent ?? []).slice(1)] : (path ?? []);
    this.ahead.setLatLngs(ahead.map(place));
    const seen = (searching && !stale && sensing?.on && pose.footprint) || [];
    this.footprint.setLatLngs(seen.map(([east, north]) => place([pose.point[0] + east, pose.point[1] + north])));
    if (searching && waypoint) this.waypoint.setLatLng(place(waypoint));
    if (!pose) return;
    this.marker.setLatLng(place(pose.point)).setZIndexOffset(stale ? 3000 : 1000);
    this.arrow.style.rotate = `${-pose.course_enu_deg}deg`;
    this.body.classList.toggle("stale", stale);
    this.body.classList.toggle("sensing", searching && Boolean(sensing?.on));
    this.body.classList.toggle("down", Boolean(status) && !status.airborne);
    setText(this.label, stale ? `${name} · ${age(this.scene.now - pose.at)} ago` : name);
  }

  toggle(layer, shown) {
    this.map[shown ? "addLayer" : "removeLayer"](layer);
  }
}

// The last stretch of a track, backwards from the vehicle.
function tail(corners, from, lengthM) {
  const line = [from];
  for (let index = corners.length - 1; index >= 0 && lengthM > 0; index--) {
    const [[east, north], [toEast, toNorth, joined]] = [line.at(-1), corners[index]];
    const legM = Math.hypot(toEast - east, toNorth - north);
    const share = Math.min(1, lengthM / legM);
    line.push([east + share * (toEast - east), north + share * (toNorth - north)]);
    lengthM = joined ? lengthM - legM : 0;
  }
  return line.map(place);
}

// Splits a track where the vehicle went unheard.
function unbroken(corners) {
  const lines = [];
  for (const [east, north, joined] of corners) {
    if (!joined || !lines.length) lines.push([]);
    lines.at(-1).push([north, east]);
  }
  return lines;
}

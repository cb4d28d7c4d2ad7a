// Everything around the map, and the view that holds it all. The live page and the report both draw with this.
"use strict";

const PHASE_WORDS = { waiting: "On the ground", holding: "Holding", released: "Pilot or failsafe", failed: "Failed" };
const TASK_WORDS = { check: "Checking", stay: "Over", follow: "Following" };
const FIND_ORDER = ["confirmed", "unconfirmed", "weak", "rejected"];
const LOG_LINES = 200;
const ALERT_LINES = 4;
const ROOMY_FLEET = 3;
const OPEN_CARD_PX = 200;

const seers = ({ vehicles }) => (vehicles.length > 2 ? plural(vehicles.length, "vehicle") : vehicles.join(", "));

class VehicleCard {
  constructor(scene, name, open, onLocate) {
    this.scene = scene;
    this.phase = element("span.phase");
    this.reason = element("p.reason");
    this.charge = element("span.charge");
    this.coordinates = copyButton("the position");
    this.actions = element("div.actions");
    this.facts = {};
    const fact = (label) => element("div", element("dt", label), (this.facts[label] = element("dd")));
    const list = (...labels) => element("dl", ...labels.map(fact));
    const locate = element("button.locate", { type: "button", onclick: onLocate }, "Show");
    this.node = element(
      "details.vehicle",
      { open },
      element(
        "summary",
        element("h3", element("span.name", name), this.phase),
        list("Battery", "Heard", "Sensor"),
        element("span.battery", this.charge),
      ),
      list("Height", "Speed", "Autopilot"),
      element("div.position", this.coordinates, locate),
      this.actions,
      this.reason, // last, so that the buttons stay where they are
    );
    this.node.dataset.name = name;
    tinted(this.node, scene.colour(name));
  }

  draw(vehicle, problems) {
    const { status, pose, battery, sensing, task, silent, lost } = vehicle;
    const { scene } = this;
    const phase = status ? (PHASE_WORDS[status.phase] ?? capitalised(status.phase)) : "Not heard yet";
    const errand = status?.phase === "searching" && TASK_WORDS[task?.task];
    setText(this.phase, lost && status ? "No contact" : errand ? `${errand} ${task.find ? scene.findName(task.find) : "a sighting"}` : phase);
    setText(this.reason, lost && status ? `Last known: ${phase.toLowerCase()}` : capitalised(status?.reason ?? ""));
    this.node.classList.toggle("stale", lost);
    this.node.dataset.level = LEVELS[problems[0]?.level ?? 0];

    const remaining = battery?.remaining;
    const linkAge = status?.link_age_s;
    const noPose = scene.isStale(pose);
    this.fact("Battery", remaining != null && charge(remaining), scene.isStale(battery, 2 * scene.setting.stale_s));
    this.fact("Heard", status && (silent ? `${age(scene.now - status.at)} ago` : "now"), false);
    this.fact("Sensor", sensing && (sensing.on ? "On" : status?.phase === "searching" ? "Resting" : "Off"), silent);
    this.fact("Height", pose && `${Math.round(pose.height_m)} m`, noPose);
    this.fact("Speed", pose && `${pose.speed_mps.toFixed(1)} m/s`, noPose);
    this.fact("Autopilot", linkAge != null && `${linkAge.toFixed(1)} s ago`, silent);
    this.charge.style.width = charge(remaining ?? 0);
    this.charge.classList.toggle("low", remaining <= scene.setting.battery_reserve);
    this.coordinates.parentNode.hidden = !pose;
    if (pose) setText(this.coordinates, degrees(...pose.wgs84));
  }

  fact(label, text, stale) {
    setText(this.facts[label], text || "–");
    this.facts[label].classList.toggle("old", stale);
  }
}

class FindCard {
  constructor(scene, onLocate) {
    this.scene = scene;
    this.number = element("button", { type: "button", title: "Show on the map", onclick: onLocate });
    this.status = element("strong");
    this.confidence = element("span.faint");
    this.picture = element("img", { alt: "What the camera saw" });
    this.thumbnail = element("button.thumbnail", { type: "button", title: "Enlarge" }, this.picture);
    this.thumbnail.addEventListener("click", () => this.node.classList.toggle("enlarged"));
    this.coordinates = copyButton("latitude and longitude");
    this.reference = copyButton("the grid reference");
    this.details = element("p.faint");
    this.actions = element("div.actions");
    this.node = element(
      "article.find",
      element("h3", this.number, this.status, this.confidence),
      element("div.evidence", this.thumbnail, element("div", this.coordinates, this.reference)),
      this.details,
      this.actions,
    );
  }

  draw(find, thumbnail) {
    this.find = find;
    this.node.dataset.status = find.standing;
    this.number.className = `find-number ${find.standing}`;
    setText(this.number, String(find.number ?? "·"));
    setText(this.status, capitalised(find.standing));
    setText(this.confidence, `${percent(find.confidence)} sure · ±${Math.ceil(find.error_radius_m)} m`);
    setText(this.coordinates, degrees(...find.wgs84));
    setText(this.reference, find.reference);
    const seen = `${plural(find.sightings, "sighting")} by ${seers(find)}`;
    const last = `${find.moving ? "Moving; here" : "Last seen"} at ${this.scene.timeOfDay(find.last_seen_s)}`;
    const earlier = find.earlier.map((place) => `\nEarlier at ${place}`).join("");
    const links = find.may_be.map((id) => `\nMay be the same person as ${this.scene.findName(id)}`).join("");
    setText(this.details, `${find.id} · ${seen}\n${last}${earlier}${links}`);
    this.thumbnail.hidden = !thumbnail;
    if (thumbnail && thumbnail !== this.jpeg) this.picture.src = `data:image/jpeg;base64,${thumbnail}`;
    this.jpeg = thumbnail;
  }
}

function logLine(scene, { time_s: time, vehicle, level, text }) {
  const who = vehicle ? tinted(element("b", `${vehicle} `), scene.colour(vehicle)) : "";
  return element(`li.${LEVELS[level]}`, element("time", scene.timeOfDay(time)), element("span", who, text));
}

class View {
  constructor(setting) {
    const scene = (this.scene = new Scene(setting));
    this.map = new SearchMap(scene);
    this.map.onFindChosen = (id) => this.chooseFind(id);
    this.vehicleCards = new Map();
    const count = setting.vehicles.length;
    const roomy = count <= ROOMY_FLEET && count * OPEN_CARD_PX < byId("stage").parentNode.clientHeight;
    for (const { name } of setting.vehicles) {
      const locate = () => this.map.show(scene.vehicle(name).pose.point);
      this.vehicleCards.set(name, new VehicleCard(scene, name, roomy, locate));
      byId("vehicles").append(this.vehicleCards.get(name).node);
    }
    this.findCards = new Map();
    this.findsChanged = scene.watcher("finds", "thumbnails");
    this.logChanged = scene.watcher("log");
  }

  draw() {
    const { scene } = this;
    const alerts = [...scene.section("alerts").values()].filter(({ text }) => text);
    const recorder = scene.section("health").get("fleet/recorder");
    if (recorder?.level) alerts.push({ level: recorder.level, text: recorder.message });
    for (const vehicle of scene.vehicles) {
      const problems = scene.problems(vehicle);
      this.vehicleCards.get(vehicle.name).draw(vehicle, problems);
      alerts.push(...problems.map(({ level, text }) => ({ level, text: `${vehicle.name}: ${text}` })));
    }
    this.map.draw();
    this.drawAlerts(alerts.sort((a, b) => b.level - a.level));
    this.drawTotals();
    if (this.findsChanged()) this.drawFinds();
    if (this.logChanged()) {
      // What a vehicle kept for late listeners arrives out of turn.
      const lines = scene.list("log").toSorted((a, b) => a.time_s - b.time_s).slice(-LOG_LINES).reverse();
      byId("log").replaceChildren(...lines.map((line) => logLine(scene, line)));
    }
  }

  drawAlerts(alerts) {
    const shown = alerts.slice(0, ALERT_LINES);
    const rest = alerts.slice(ALERT_LINES);
    if (rest.length) shown.push({ level: rest[0].level, text: `and ${rest.length} more` });
    const key = JSON.stringify(shown);
    if (key === this.alertsShown) return;
    this.alertsShown = key;
    byId("alerts").replaceChildren(...shown.map(({ level, text }) => element(`li.${LEVELS[level]}`, text)));
  }

  drawTotals() {
    const { scene } = this;
    const searchS = Math.max(0, ...scene.vehicles.map(({ status }) => status?.search_s ?? 0));
    const { looked_at: lookedAt, remaining } = scene.fleet("coverage");
    setText(byId("search-time"), `${duration(searchS)} / ${duration(scene.setting.duration_s)}`);
    setText(byId("looked-at"), percent(lookedAt));
    setText(byId("remaining"), percent(remaining));
  }

  drawFinds() {
    const finds = [...this.scene.section("finds").values()];
    // Cards keep their order while sightings come in, so that none moves from under a finger.
    finds.sort((a, b) => FIND_ORDER.indexOf(a.standing) - FIND_ORDER.indexOf(b.standing) || b.first_seen_s - a.first_seen_s);
    const cards = new Map();
    for (const find of finds) {
      const card = this.findCards.get(find.id) ?? new FindCard(this.scene, () => this.map.show(card.find.point));
      card.draw(find, this.scene.section("thumbnails").get(find.id));
      cards.set(find.id, card);
    }
    const nodes = [...cards.values()].map((card) => card.node);
    const list = byId("finds");
    if (nodes.length !== list.children.length || nodes.some((node, index) => node !== list.children[index])) {
      list.replaceChildren(...nodes);
    }
    this.findCards = cards;
    const [confirmed, open, weak, rejected] = FIND_ORDER.map((kind) => finds.filter(({ standing }) => standing === kind).length);
    const counts = [[confirmed, "confirmed"], [open, "to check"], [weak + rejected, "not counted"]];
    setText(byId("finds-count"), counts.filter(([count]) => count).map((count) => count.join(" ")).join(", "));
  }

  chooseFind(id) {
    for (const [key, card] of this.findCards) card.node.classList.toggle("chosen", key === id);
    this.findCards.get(id).node.scrollIntoView({ block: "nearest" });
  }
}

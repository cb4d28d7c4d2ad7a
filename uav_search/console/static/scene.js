// The search at one moment, rebuilt from the changes that console/changes.py gives out.
"use strict";

const LEVELS = ["ok", "warn", "error"];
const ON_THE_GROUND = ["waiting", "landed", "failed"];

const charge = (share) => `${Math.round(100 * share)}%`;

class Scene {
  constructor(setting) {
    this.setting = setting;
    this.clear();
  }

  clear() {
    this.now = 0; // on the clock that stamps each entry's `at`
    this.latest = new Map();
    this.lists = new Map();
    this.revisions = new Map();
  }

  apply(changes) {
    for (const [name, entries] of Object.entries(changes.latest)) {
      const section = this.section(name);
      for (const [key, value] of Object.entries(entries)) section.set(key, value);
      this.revisions.set(name, Symbol());
    }
    for (const [name, items] of Object.entries(changes.appended)) {
      const list = this.list(name);
      for (const item of items) list.push(item);
      this.revisions.set(name, Symbol());
    }
  }

  section(name) {
    if (!this.latest.has(name)) this.latest.set(name, new Map());
    return this.latest.get(name);
  }

  list(name) {
    if (!this.lists.has(name)) this.lists.set(name, []);
    return this.lists.get(name);
  }

  fleet(key) {
    return this.section("fleet").get(key);
  }

  // Returns a test of whether the named parts have changed since it was last asked.
  watcher(...names) {
    let seen = null;
    return () => {
      const before = seen;
      seen = names.map((name) => this.revisions.get(name));
      return before === null || seen.some((revision, index) => revision !== before[index]);
    };
  }

  findName(id) {
    return `find ${this.section("finds").get(id)?.number ?? id}`;
  }

  colour(name) {
    return this.setting.vehicles.find((vehicle) => vehicle.name === name)?.colour;
  }

  timeOfDay(missionS) {
    const date = new Date(1000 * (missionS + this.setting.utc_offset_s));
    return Number.isNaN(date.getTime()) ? "" : TIME_OF_DAY.format(date);
  }

  isStale(entry, limitS = this.setting.stale_s) {
    return !entry || this.now - entry.at > limitS;
  }

  vehicle(name) {
    const [status, pose, battery, sensing, waypoint, intent, path, task] = [
      "status", "pose", "battery", "sensing", "waypoint", "intent", "path", "task",
    ].map((section) => this.section(section).get(name));
    const grounded = Boolean(status) && ON_THE_GROUND.includes(status.phase) && !status.airborne;
    const finished = grounded && status.phase !== "waiting";
    const silent = this.isStale(status);
    const lost = silent && !finished;
    return { name, status, pose, battery, sensing, waypoint, intent, path, task, grounded, finished, silent, lost };
  }

  get vehicles() {
    return this.setting.vehicles.map(({ name }) => this.vehicle(name));
  }

  // What is wrong with a vehicle now, worst first, as {level, text}.
  problems({ name, status, pose, battery, grounded, finished, silent }) {
    const problems = [];
    const add = (level, text) => problems.push({ level, text });
    if (!status) return problems;
    if (status.phase === "failed") add(2, `could not start: ${status.reason}`);
    if (finished) return problems;
    if (silent) return [{ level: grounded ? 1 : 2, text: `not heard for ${age(this.now - status.at)}` }];
    if (status.phase === "released") add(status.airborne ? 2 : 1, `not under our control: ${status.reason}`);
    if (status.airborne && pose && this.isStale(pose)) add(2, `no position for ${age(this.now - pose.at)}`);
    if (battery?.remaining != null && battery.remaining <= this.setting.battery_reserve) {
      add(2, `battery at ${charge(battery.remaining)}, into the reserve`);
    }
    for (const health of this.section("health").values()) {
      if (health.vehicle !== name) continue;
      if (this.isStale(health, this.setting.health_stale_s)) add(2, `${health.node} is silent`);
      else if (health.level && !(health.node === "flight" && status.phase === "released")) add(health.level, `${health.node}: ${health.message}`);
    }
    return problems.sort((a, b) => b.level - a.level);
  }
}

// The live page.
"use strict";

const OUTAGE_S = 2;

class Live {
  constructor() {
    takeToken();
    addEventListener("hashchange", takeToken);
    follow((update) => this.update(update), (error) => this.fail(error));
    // Ages go on rising when no update comes, which is when they matter.
    setInterval(() => this.sinceUpdateS() > 0.5 && this.draw(), 500);
  }

  update({ setting, now, changes }) {
    if (setting && !this.view) this.build(setting);
    else if (setting && JSON.stringify(setting) !== JSON.stringify(this.view.scene.setting)) return location.reload();
    else if (setting) this.view.scene.clear();
    this.view.scene.apply(changes);
    // The wall clock, because the monotonic one stops while a tablet sleeps.
    this.updated = { serverS: now, ownMs: Date.now() };
    this.failure = null;
    this.draw();
  }

  build(setting) {
    document.title = `${setting.name} · ${document.title}`;
    byId("name").textContent = setting.name;
    byId("simulated").hidden = !setting.simulated;
    this.view = new View(setting);
    this.commands = new Commands(this.view);
    this.advice = new Advice(this.view, this.commands);
    new ClueForm(this.view.map.map);
    byId("stage").append(byId("replies"));
    byId("replies").hidden = false;
  }

  fail(error) {
    this.failure = error;
    this.draw();
  }

  sinceUpdateS() {
    return this.updated ? Math.abs(Date.now() - this.updated.ownMs) / 1000 : Infinity;
  }

  draw() {
    const sinceS = this.sinceUpdateS();
    const connected = sinceS < OUTAGE_S;
    if (this.view) this.view.scene.now = this.updated.serverS + sinceS;
    const result = this.view?.scene.fleet("result");
    const heard = connected && this.view.scene.vehicles.some(({ silent }) => !silent);
    const [level, words] = !connected ? ["error", "Offline"]
      : result?.ended ? ["ok", "Ended"]
      : heard ? ["ok", "Live"]
      : result ? ["ok", "All on the ground"]
      : ["warn", "No vehicle heard"];
    document.body.classList.toggle("offline", !connected);
    byId("connection").className = level;
    setText(byId("connection"), words);
    byId("outage").hidden = connected || !(this.view || this.failure);
    if (!connected) setText(byId("outage"), this.outage(sinceS));
    if (!this.view) return;
    if (result !== this.result) this.drawResult((this.result = result));
    this.view.draw();
    this.advice.draw();
    // A slow link is no reason to withhold the buttons; a dead server is.
    this.commands.draw(connected || !this.failure);
  }

  drawResult(result) {
    const panel = Object.assign(byId("result"), { hidden: !result });
    if (!result) return;
    const { outcome, files, folder } = result;
    const link = (name) => {
      const href = `${this.view.scene.setting.files_path}/${name}`;
      return name === "report.html" ? element("a", { href, target: "_blank" }, "Open the debrief") : element("a", { href, download: name }, name);
    };
    panel.className = `result ${outcome.kind}`;
    panel.replaceChildren(
      element("h2", outcome.headline),
      ...outcome.details.map((text) => element("p", text)),
      element("ul.remarks", ...outcome.flights.map(({ level, text }) => element(`li.${LEVELS[level]}`, text))),
      element("nav", ...files.map(link), element("span.faint", `Saved in ${folder}`)),
    );
  }

  outage(sinceS) {
    if (this.failure instanceof Refused) return `${capitalised(this.failure.message)}.`;
    const shown = this.view ? `This picture is ${age(sinceS)} old. ` : "";
    return `No contact with uav-search watch. ${shown}The vehicles do not depend on this page. Trying again…`;
  }
}

const live = new Live();

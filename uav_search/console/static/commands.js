// The operator's buttons, and what became of each press.
"use strict";

const ARMING_MS = 500; // the second click of a double click must not answer the question
const REPLY_SHOWN_MS = 10000;
const FLYING = ["starting", "climbing", "searching", "holding", "returning"];

// `phases` are those in which a command is offered. One with an `effect` asks first.
const COMMANDS = {
  start: { phases: ["waiting"], effect: "The motors will arm and the search will begin. Keep people clear of the launch points." },
  pause: { phases: ["climbing", "searching", "returning"] },
  resume: { phases: ["holding", "released"], effect: "The flight goes on by itself. A vehicle that a pilot or a failsafe has is taken back from them." },
  return: { phases: FLYING, effect: "The search ends. Each vehicle flies back to its launch point and lands there." },
  land: { phases: FLYING, effect: "Each vehicle comes straight down where it is, whatever is on the ground. One that may have another vehicle below it flies home first, unless you send Land again.", danger: true },
};

// A vehicle that is out of touch may be in any phase, so the ways to stop it stay on offer.
function takes({ status, silent }, command) {
  if (silent) return ["pause", "return", "land"].includes(command);
  return COMMANDS[command].phases.includes(status.phase);
}

function ask(title, effect, answer, danger, form) {
  const [dialog, yes] = [byId("ask"), byId("ask-yes")];
  byId("ask-title").textContent = title;
  byId("ask-effect").textContent = effect;
  yes.textContent = answer;
  yes.classList.toggle("danger", Boolean(danger));
  yes.disabled = true;
  const arming = setTimeout(() => (yes.disabled = false), ARMING_MS);
  byId("effort").hidden = !form;
  byId("effort").onsubmit = (event) => event.preventDefault();
  yes.onclick = () => (!form || form.reportValidity()) && dialog.close("yes");
  byId("ask-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      clearTimeout(arming);
      resolve(dialog.returnValue === "yes");
    };
  });
}

// Good news fades. Bad news stays until it is pressed.
class Reply {
  constructor(text) {
    this.node = element("li", { onclick: () => this.node.remove() }, text);
    byId("replies").append(this.node);
  }

  say(level, text) {
    this.node.className = level;
    setText(this.node, text);
    if (level === "ok") setTimeout(() => this.node.remove(), REPLY_SHOWN_MS);
  }
}

const order = (what, path, body) => request(path, body).catch((error) => new Reply("").say("error", `${what}: ${explain(error)}`));
const isSearching = ({ status, silent }) => !silent && status.phase === "searching";
const isHeld = ({ task }) => ["stay", "follow"].includes(task?.task);

class Commands {
  constructor(view) {
    this.view = view;
    this.buttons = [];
    this.goOn = new Map();
    this.deliveries = new Map();
    const names = view.scene.setting.vehicles.map(({ name }) => name);
    for (const command of Object.keys(COMMANDS)) byId("commands").append(this.button(command, names));
    for (const [name, card] of view.vehicleCards) {
      card.actions.append(...Object.keys(COMMANDS).map((command) => this.button(command, [name])));
      const onclick = () => order(`Go on ${name}`, "assignment", { vehicle: name, task: "search", find_id: view.scene.vehicle(name).task.find });
      this.goOn.set(name, element("button", { value: "search", hidden: true, onclick }, "Go on"));
      card.actions.append(this.goOn.get(name));
    }
  }

  button(command, names) {
    const node = element("button", { value: command }, capitalised(command));
    const takers = () => names.filter((name) => takes(this.view.scene.vehicle(name), command));
    node.addEventListener("click", () => this.send(command, takers()));
    this.buttons.push({ node, takers });
    return node;
  }

  async send(command, vehicles) {
    const { effect, danger } = COMMANDS[command];
    const verb = capitalised(command);
    const who = vehicles.join(", ");
    if (effect && !(await ask(`${verb} ${who}?`, effect, `${verb} ${plural(vehicles.length, "vehicle")}`, danger))) return;
    const reply = new Reply(`${verb}: asking ${who}…`);
    try {
      const answers = await request("command", { command, vehicles });
      const sayers = new Map();
      for (const { vehicle, accepted, words } of answers) {
        const said = `${accepted ? "accepted" : "not accepted"}, ${words}`;
        sayers.set(said, [...(sayers.get(said) ?? []), vehicle]);
      }
      const lines = [...sayers].map(([said, names]) => `${verb} ${names.join(", ")}: ${said}`);
      reply.say(answers.every(({ accepted }) => accepted) ? "ok" : "error", lines.join("\n"));
    } catch (error) {
      reply.say("error", `${verb} may not have reached ${who}: ${explain(error)}`);
    }
  }

  async judge(find, status) {
    const { scene } = this.view;
    const what = `${status === "confirmed" ? "Confirm" : "Reject"} ${scene.findName(find.id)}`;
    const effect = scene.fleet("result") ? "It is saved with the finds." : scene.setting.verdict_effects[status];
    if (!(await ask(`${what}, at ${find.reference}?`, effect, what))) return;
    await order(what, "verdict", { find_id: find.id, status });
  }

  // The nearest vehicle that is searching and free.
  freeVehicle({ point: [east, north] }) {
    const distance = ({ pose: { point } }) => Math.hypot(point[0] - east, point[1] - north);
    const free = this.view.scene.vehicles.filter((vehicle) => vehicle.pose && isSearching(vehicle) && !isHeld(vehicle));
    return free.sort((a, b) => distance(a) - distance(b))[0];
  }

  async stay(find) {
    const { name } = this.freeVehicle(find);
    const what = `${find.moving ? "Follow" : "Stay over"} ${this.view.scene.findName(find.id)}`;
    const effect = `${name} leaves the search and keeps over it, until you press Go on or its time or battery runs out.`;
    if (!(await ask(`${what} with ${name}?`, effect, `Send ${name}`))) return;
    await order(what, "assignment", { vehicle: name, task: find.moving ? "follow" : "stay", find_id: find.id });
  }

  async withdraw({ id, label, words }) {
    const effect = `${label}: ${words}. The search goes on as if it had never been given.`;
    if (await ask("Withdraw this?", effect, "Withdraw")) await order("Withdraw", "withdrawal", { id });
  }

  async markSearched({ index, name }) {
    const form = byId("effort");
    form.reset();
    const effect = "Its probability falls by their chance of detection. You can withdraw this under Clues.";
    if (!(await ask(`Has ${name} been searched by others?`, effect, "Mark as searched", false, form))) return;
    const { searchers, pod, minutes } = form.elements;
    const effort = { searchers: searchers.value, p_detect: pod.valueAsNumber / 100, age_s: 60 * minutes.valueAsNumber };
    await order(`Mark ${name}`, "effort", { segment: index, ...effort });
  }

  draw(connected) {
    const ended = Boolean(this.view.scene.fleet("result")?.ended);
    for (const { node, takers } of this.buttons) node.disabled = !connected || ended || !takers().length;
    for (const card of this.view.findCards.values()) {
      if (!card.actions.children.length) {
        for (const [value, label] of [["confirmed", "Confirm"], ["rejected", "Reject"]]) {
          card.actions.append(element("button", { value, onclick: () => this.judge(card.find, value) }, label));
        }
        card.actions.append(element("button", { value: "stay", onclick: () => this.stay(card.find) }, "Stay over"));
      }
      for (const button of card.actions.children) button.disabled = !connected || button.value === card.find.standing;
      card.actions.lastChild.hidden = !this.view.scene.setting.takes_tasks || ended;
      card.actions.lastChild.disabled ||= !this.freeVehicle(card.find);
    }
    for (const [name, button] of this.goOn) {
      const vehicle = this.view.scene.vehicle(name);
      Object.assign(button, { hidden: !isHeld(vehicle) || vehicle.grounded, disabled: !connected });
    }
    for (const [key, delivery] of this.view.scene.section("orders")) this.drawDelivery(key, delivery);
  }

  drawDelivery(key, delivery) {
    const { scene } = this.view;
    const shown = this.deliveries.get(key);
    if (shown?.delivery === delivery) return;
    shown?.reply?.node.remove();
    const { at, what, level, words, pending } = delivery;
    const oldNews = !pending && 1000 * (scene.now - at) > REPLY_SHOWN_MS;
    const reply = oldNews ? null : new Reply("");
    this.deliveries.set(key, { delivery, reply });
    reply?.say(LEVELS[level], `${what}: ${words}`);
  }
}

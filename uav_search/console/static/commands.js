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
function takes({ status, lost }, command) {
  if (lost) return ["pause", "return", "land"].includes(command);
  return COMMANDS[command].phases.includes(status.phase);
}

const findName = ({ number, id }) => `find ${number ?? id}`;

function ask(title, effect, answer, danger) {
  const [dialog, yes] = [byId("ask"), byId("ask-yes")];
  byId("ask-title").textContent = title;
  byId("ask-effect").textContent = effect;
  yes.textContent = answer;
  yes.classList.toggle("danger", Boolean(danger));
  yes.disabled = true;
  const arming = setTimeout(() => (yes.disabled = false), ARMING_MS);
  yes.onclick = () => dialog.close("yes");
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

class Commands {
  constructor(view) {
    this.view = view;
    this.buttons = [];
    this.deliveries = new Map();
    const names = view.scene.setting.vehicles.map(({ name }) => name);
    for (const command of Object.keys(COMMANDS)) byId("commands").append(this.button(command, names));
    for (const [name, card] of view.vehicleCards) {
      card.actions.append(...Object.keys(COMMANDS).map((command) => this.button(command, [name])));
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
    const what = `${status === "confirmed" ? "Confirm" : "Reject"} ${findName(find)}`;
    const effect = scene.fleet("result") ? "It is saved with the finds." : scene.setting.verdict_effects[status];
    if (!(await ask(`${what}, at ${find.reference}?`, effect, what))) return;
    await request("verdict", { find_id: find.id, status }).catch((error) => {
      new Reply("").say("error", `${what}: ${explain(error)}`);
    });
  }

  draw(connected) {
    const ended = Boolean(this.view.scene.fleet("result")?.ended);
    for (const { node, takers } of this.buttons) node.disabled = !connected || ended || !takers().length;
    for (const card of this.view.findCards.values()) {
      if (!card.actions.children.length) {
        for (const [value, label] of [["confirmed", "Confirm"], ["rejected", "Reject"]]) {
          card.actions.append(element("button", { value, onclick: () => this.judge(card.find, value) }, label));
        }
      }
      for (const button of card.actions.children) button.disabled = !connected || button.value === card.find.standing;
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

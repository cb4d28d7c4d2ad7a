// The live page's tabs beside the events: where to search next, the segments, and the clues.
"use strict";

// Rows stay where they are while their words change, so that none moves from under a finger.
function fillList(list, items, keyOf, build) {
  const old = new Map([...list.children].map((node) => [node.dataset.key, node]));
  const nodes = items.map((item) => {
    const node = old.get(keyOf(item)) ?? build();
    node.dataset.key = keyOf(item);
    node.item = item;
    node.draw(item);
    return node;
  });
  if (nodes.length !== old.size || nodes.some((node) => !node.parentNode)) list.replaceChildren(...nodes);
}

class Advice {
  constructor(view, commands) {
    this.view = view;
    this.commands = commands;
    this.adviceChanged = view.scene.watcher("advice");
    this.cluesChanged = view.scene.watcher("clues");
    const tabs = [...byId("tabs").children];
    for (const tab of tabs) {
      tab.addEventListener("click", () => {
        for (const other of tabs) {
          other.setAttribute("aria-pressed", other === tab);
          byId(other.value).hidden = other !== tab;
        }
      });
    }
  }

  draw() {
    const { scene } = this.view;
    if (this.adviceChanged()) {
      const { places = [], segments = [] } = scene.section("advice").get("") ?? {};
      fillList(byId("places"), places, ({ letter }) => letter, () => this.placeRow());
      fillList(byId("segment-rows"), segments, ({ index, name }) => `${index} ${name}`, () => this.segmentRow());
    }
    if (this.cluesChanged()) fillList(byId("clues"), [...scene.section("clues").values()], ({ id }) => id, () => this.clueRow());
  }

  placeRow() {
    const letter = element("button.next", { title: "Show on the map", onclick: () => this.view.map.show(row.item.point) });
    const [reference, words] = [copyButton("the grid reference"), element("span.faint")];
    const row = element("li", letter, element("div", reference, words));
    row.draw = (item) => {
      setText(letter, item.letter);
      setText(reference, item.reference);
      setText(words, `${chance(item.chance)} in this ${item.side_m} m square${item.segment && `, in ${item.segment}`}`);
    };
    return row;
  }

  segmentRow() {
    const name = element("button.link", { title: "Show on the map", onclick: () => this.view.map.show(row.item.middle) });
    const mark = element("button", { title: "Mark as searched by others", onclick: () => this.commands.markSearched(row.item) }, "Mark");
    const figures = ["start_probability", "pod", "remaining"].map((key) => [key, element("td")]);
    const row = element("tr", element("td", name), ...figures.map(([, cell]) => cell), element("td", mark));
    row.draw = (item) => {
      setText(name, item.name);
      mark.hidden = item.index === null;
      for (const [key, cell] of figures) setText(cell, percent(item[key]).replace("under ", "<").replace("over ", ">"));
    };
    return row;
  }

  clueRow() {
    const words = element("span");
    const withdraw = element("button", { onclick: () => this.commands.withdraw(row.item) }, "Withdraw");
    const row = element("li", words, withdraw);
    row.draw = ({ label, words: text, time_s: time, withdrawn }) => {
      const when = time === null ? "" : ` at ${this.view.scene.timeOfDay(time)}`;
      setText(words, `${label}${when}: ${text}${withdrawn ? " (withdrawn)" : ""}`);
      row.classList.toggle("withdrawn", withdrawn);
      withdraw.hidden = withdrawn;
    };
    return row;
  }
}

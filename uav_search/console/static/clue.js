// Adding a clue: a click on the map, or a position as it came over the radio.
"use strict";

class ClueForm {
  constructor(map) {
    this.map = map;
    this.form = byId("clue");
    this.fields = this.form.elements;
    this.circle = clueCircle([0, 0], 1).setStyle({ fill: true, fillOpacity: 0.12 });
    byId("tools").append(byId("add-clue"));
    byId("add-clue").hidden = false;
    byId("add-clue").addEventListener("click", () => this.show(this.form.hidden));
    this.fields.cancel.addEventListener("click", () => this.show(false));
    this.fields.radius.addEventListener("input", () => this.resize());
    this.fields.position.addEventListener("change", () => this.locate(this.fields.position.value));
    this.form.addEventListener("submit", (event) => this.send(event));
    map.on("click", ({ latlng }) => this.form.hidden || this.locate([latlng.lng, latlng.lat]));
  }

  show(open) {
    this.form.hidden = !open;
    this.form.reset();
    this.fields.problem.value = "";
    this.circle.remove();
    byId("add-clue").setAttribute("aria-pressed", open);
    byId("stage").classList.toggle("picking", open);
  }

  resize() {
    this.circle.setRadius(Math.max(1, this.fields.radius.valueAsNumber || 1));
  }

  async locate(wanted) {
    await this.explaining(async () => {
      const { point, wgs84 } = await request("place", { place: wanted });
      if (this.form.hidden) return;
      if (typeof wanted !== "string") this.fields.position.value = degrees(...wgs84);
      this.circle.setLatLng(place(point)).addTo(this.map);
      this.resize();
    });
  }

  async send(event) {
    event.preventDefault();
    const { position, radius, minutes, speed } = this.fields;
    event.submitter.disabled = true;
    await this.explaining(async () => {
      const clue = {
        position: position.value,
        radius_m: radius.valueAsNumber,
        age_s: 60 * minutes.valueAsNumber,
        speed_mps: speed.valueAsNumber,
      };
      const { doubt } = await request("clue", clue);
      if (doubt) {
        if (!(await ask("Is the clue really there?", `${capitalised(doubt)}.`, "Send it anyway"))) return;
        await request("clue", { ...clue, checked: true });
      }
      this.show(false);
    });
    event.submitter.disabled = false;
  }

  async explaining(action) {
    this.fields.problem.value = "";
    await action().catch((error) => (this.fields.problem.value = capitalised(explain(error))));
  }
}

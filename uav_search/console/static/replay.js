// The debrief's replay: the live view, driven by a time slider. The rest of the debrief needs no script.
"use strict";

async function unpack(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

class Replay {
  constructor({ setting, frames }) {
    byId("replay").hidden = false;
    this.view = new View(setting);
    const { map } = this.view.map;
    map.scrollWheelZoom.disable(); // the wheel scrolls the page
    // The images are in the page already.
    for (const image of byId("background").children) {
      const [west, south, east, north] = image.dataset.edges.split(" ").map(Number);
      L.imageOverlay(image.getAttribute("href"), [[south, west], [north, east]], { pane: "tilePane" }).addTo(map);
      byId("stage").classList.add("tiled");
    }
    const pictures = [...document.querySelectorAll(".cards img")];
    const thumbnails = Object.fromEntries(pictures.map(({ parentNode, src }) => [parentNode.dataset.id, src.split(",")[1]]));
    this.frames = frames;
    this.opening = { latest: { thumbnails }, appended: {} };
    this.endS = frames.at(-1).now;
    this.applied = Infinity;
    const slider = byId("time");
    slider.max = this.endS;
    slider.addEventListener("input", () => this.seek(slider.valueAsNumber));
    byId("play").addEventListener("click", () => this.play(!this.timer));
    for (const link of document.querySelectorAll("[data-at]")) {
      link.addEventListener("click", (event) => this.goTo(Number(link.dataset.at), event));
    }
    this.seek(this.endS);
    this.drawMarks();
  }

  seek(timeS) {
    const { scene } = this.view;
    if (this.applied === Infinity || timeS < this.timeS) {
      scene.clear();
      scene.apply(this.opening);
      this.applied = 0;
    }
    this.timeS = timeS;
    while (this.frames[this.applied]?.now <= timeS) scene.apply(this.frames[this.applied++].changes);
    scene.now = timeS;
    this.view.draw();
    byId("time").value = timeS;
    setText(byId("elapsed"), `${duration(timeS)} / ${duration(this.endS)}`);
  }

  play(playing) {
    this.timer = clearInterval(this.timer);
    setText(byId("play"), playing ? "Pause" : "Play");
    if (!playing) return;
    if (this.timeS >= this.endS) this.seek(0);
    let lastMs = performance.now();
    this.timer = setInterval(() => {
      const elapsedS = (performance.now() - lastMs) / 1000;
      lastMs += 1000 * elapsedS;
      this.seek(Math.min(this.endS, this.timeS + elapsedS * byId("rate").value));
      if (this.timeS >= this.endS) this.play(false);
    }, 50);
  }

  // Frames are whole seconds apart, so an event shows from the frame after it.
  goTo(atS, event) {
    event.preventDefault();
    this.seek((this.frames.find(({ now }) => now >= atS) ?? this.frames.at(-1)).now);
    byId("stage").scrollIntoView({ block: "center" });
  }

  drawMarks() {
    const { scene } = this.view;
    const marks = [
      ...scene.list("log").filter(({ level }) => level).map(({ at, level }) => [at, LEVELS[level]]),
      ...[...scene.section("finds").values()].filter(({ number }) => number).map(({ at }) => [at, "found"]),
    ];
    for (const [atS, kind] of marks) {
      const mark = element(`i.${kind}`);
      mark.style.left = `${(100 * atS) / (this.endS || 1)}%`;
      byId("marks").append(mark);
    }
  }
}

// The file gives times in UTC, and the reader wants their own.
const DATE_AND_TIME = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeStyle: "long" });
for (const time of document.querySelectorAll("time[datetime]")) {
  time.textContent = ("whole" in time.dataset ? DATE_AND_TIME : TIME_OF_DAY).format(new Date(time.dateTime));
}

byId("no-replay").hidden = true;
unpack(byId("content").textContent).then(
  (content) => new Replay(content),
  () => Object.assign(byId("no-replay"), { hidden: false, textContent: "The replay in this file is damaged. Ask for the file again." }),
);

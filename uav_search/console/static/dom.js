// Small helpers for building the page. Text only ever enters it as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

// element("p.note.faint", {title: "..."}, "text", child)
function element(description, ...parts) {
  const [tag, ...classes] = description.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const part of parts) {
    if (part instanceof Node || typeof part === "string") node.append(part);
    else Object.assign(node, part);
  }
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Rewriting unchanged text would drop the user's selection.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function tinted(node, colour) {
  node.style.setProperty("--tint", colour);
  return node;
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

// Rounding claims neither all nor nothing.
function percent(share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return share >= 0.995 && share < 0.9999 ? "over 99%" : `${Math.round(100 * share)}%`;
}

const chance = (share) => `${Number((100 * share).toPrecision(2))}%`;
const degrees = (latitude, longitude) => `${latitude.toFixed(6)}, ${longitude.toFixed(6)}`;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

const age = (seconds) => (seconds < 100 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);
const TIME_OF_DAY = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

// Shows its text, and copies it when pressed.
function copyButton(what) {
  const button = element("button.copy", { type: "button", title: `Copy ${what}` });
  button.addEventListener("click", () => {
    // navigator.clipboard does not exist on a tablet that reaches the laptop over plain HTTP.
    getSelection().selectAllChildren(button);
    if (!document.execCommand("copy")) return;
    getSelection().removeAllRanges();
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  });
  return button;
}

// Every entity as a point. A canvas stays quick where so many elements would not.

import { get } from "./api.js";
import { address, h, later, number } from "./parts.js";

// The last is for points in no listed group.
const COLOURS = ["#4269d0", "#e8a200", "#f05a45", "#2fb5a0", "#3ca951", "#e873ae", "#a463f2", "#6fb0f2", "#9c6b4e", "#9498a0"];
const INKS = new Uint32Array(Uint8Array.from(COLOURS.flatMap((colour) => `${colour}dd`.match(/\w\w/g)), (pair) => parseInt(pair, 16)).buffer);
const [MOST_LABELS, REACH, LABEL_HEIGHT] = [40, 12, 16];

export function mapView(_, signal) {
  return later(async () => {
    const points = await get("map", {}, signal);
    const canvas = h("canvas", { role: "img", ariaLabel: "A map of the entities" });
    const tip = h("div.tip", { hidden: true });
    const plot = new Plot(canvas, tip, points);
    const zoom = (sign, ariaLabel, factor) => h("button", { ariaLabel, onclick: () => plot.zoom(factor) }, sign);
    const groups = [...points.groups.entries(), ...(points.group.includes(-1) ? [[-1, "other"]] : [])];
    const share = points.x.length < points.entities ? `The ${number(points.x.length)} best-connected of ` : "";
    const colours = points.has_types ? "type" : "their place in a fact, as the model has no types";
    return [
      h("p.faint", {}, `${share}${number(points.entities)} entities, coloured by ${colours}. Near points have like vectors; long distances mean little. Click one to open it.`),
      h("div.chips", {}, groups.map(([group, name]) => key(plot, group, name))),
      h("div.card.map", {}, canvas, tip, h("div.zoom", {}, zoom("+", "Zoom in", 1.6), zoom("−", "Zoom out", 1 / 1.6))),
    ];
  }, "Laying out the entities");
}

function key(plot, group, name) {
  const dot = h("span.dot");
  dot.style.background = COLOURS.at(group);
  const button = h("button.chip", { ariaPressed: true, title: "Show or hide" }, dot, name);
  button.onclick = () => (button.ariaPressed = plot.toggle(group));
  return button;
}

class Plot {
  scale = 1;
  centre = [0.5, 0.5];
  hidden = new Set();

  constructor(canvas, tip, points) {
    Object.assign(this, { canvas, tip, points });
    new ResizeObserver(() => this.refresh()).observe(canvas);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    });
    canvas.onpointerdown = (event) => (this.drag = { x: event.offsetX, y: event.offsetY, length: 0 });
    canvas.onpointermove = (event) => (event.buttons && this.drag ? this.pan(event) : this.hover(event));
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.onclick = (event) => {
      const point = this.drag?.length < 5 ? this.nearest(event) : -1;
      if (point >= 0) location.assign(address("entity", { name: points.label[point] }));
    };
  }

  get unit() {
    return 0.92 * this.scale * Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
  }

  toggle(group) {
    if (!this.hidden.delete(group)) this.hidden.add(group);
    this.refresh();
    return !this.hidden.has(group);
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const before = this.unit;
    this.scale = Math.min(Math.max(this.scale * factor, 0.8), 400);
    const change = 1 / before - 1 / this.unit;
    this.move((x - this.canvas.clientWidth / 2) * change, (y - this.canvas.clientHeight / 2) * change);
  }

  pan({ offsetX: x, offsetY: y }) {
    const [across, down] = [this.drag.x - x, this.drag.y - y];
    this.drag = { x, y, length: this.drag.length + Math.hypot(across, down) };
    this.move(across / this.unit, down / this.unit);
  }

  move(...steps) {
    this.centre = this.centre.map((at, axis) => Math.min(Math.max(at + steps[axis], 0), 1));
    this.refresh();
  }

  hover(event) {
    const point = this.nearest(event);
    this.tip.hidden = point < 0;
    this.tip.textContent = this.points.name[point] ?? "";
    this.canvas.classList.toggle("pointing", point >= 0);
    this.tip.style.translate = `${Math.min(event.offsetX + 12, this.canvas.clientWidth - this.tip.offsetWidth)}px ${event.offsetY + 12}px`;
  }

  // Calls `visit` for each point in view, the best-connected first.
  each(visit) {
    const { unit, points, hidden, canvas: { clientWidth: width, clientHeight: height } } = this;
    const [left, top] = [width / 2 - this.centre[0] * unit, height / 2 - this.centre[1] * unit];
    for (let point = 0; point < points.x.length; point++) {
      const x = left + points.x[point] * unit;
      const y = top + points.y[point] * unit;
      if (x >= 0 && y >= 0 && x <= width && y <= height && !hidden.has(points.group[point])) visit(point, x, y);
    }
  }

  nearest({ offsetX, offsetY }) {
    let [best, least] = [-1, REACH ** 2];
    this.each((point, x, y) => {
      const distance = (x - offsetX) ** 2 + (y - offsetY) ** 2;
      if (distance < least) [best, least] = [point, distance];
    });
    return best;
  }

  refresh() {
    this.tip.hidden = true;
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  // Points are written as pixels, which is several times as fast as drawing each.
  draw() {
    const { canvas, points } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * devicePixelRatio));
    if (!width || !height) return;
    const pen = Object.assign(canvas, { width, height }).getContext("2d");
    const image = pen.createImageData(width, height);
    const [pixels, named, ratio] = [new Uint32Array(image.data.buffer), [], devicePixelRatio];
    const size = Math.round(ratio * Math.min(Math.max((200 * this.scale) / Math.sqrt(points.x.length), 2), 8));
    this.each((point, x, y) => {
      const left = Math.min(Math.max(Math.round(x * ratio - size / 2), 0), width - size);
      const top = Math.min(Math.max(Math.round(y * ratio - size / 2), 0), height - size);
      const ink = INKS.at(points.group[point]);
      for (let row = top; row < top + size; row++) {
        for (let at = row * width + left, end = at + size; at < end; at++) pixels[at] ||= ink;
      }
      if (named.length < 20 * MOST_LABELS) named.push([points.name[point], x, y]);
    });
    pen.putImageData(image, 0, 0);
    pen.scale(ratio, ratio);
    writeLabels(pen, named, canvas.clientWidth);
  }
}

function writeLabels(pen, named, right) {
  const page = getComputedStyle(document.body);
  const [fillStyle, strokeStyle] = ["--ink", "--card"].map((name) => page.getPropertyValue(name));
  Object.assign(pen, { globalAlpha: 1, font: `12px ${page.fontFamily}`, fillStyle, strokeStyle, lineWidth: 3, lineJoin: "round" });
  const taken = [];
  for (const [name, x, y] of named) {
    const text = name.length > 28 ? `${name.slice(0, 27)}…` : name;
    const end = x + pen.measureText(text).width + 16;
    if (end > right || taken.some((box) => x < box.end && box.x < end && Math.abs(y - box.y) < 1.5 * LABEL_HEIGHT)) continue;
    pen.strokeText(text, x + 6, y + 4);
    pen.fillText(text, x + 6, y + 4);
    if (taken.push({ x, y, end }) === MOST_LABELS) break;
  }
}

// The reasons for a triple: one at a time as a graph, and all as sentences.

import { get } from "./api.js";
import cytoscape from "./cytoscape.js";
import { address, empty, h, later, nameOf, number, tripleOf } from "./parts.js";

const LONGEST_LABEL = 36;

export function evidence(row) {
  return later(async () => {
    const { triple, reasons } = await get("evidence", tripleOf(row));
    if (!reasons.length) return empty("No path or analogy in the graph speaks for this.");
    const picture = h("div.picture", { role: "img", ariaLabel: "The chosen reason as a graph" });
    let [chosen, graph] = [reasons[0]];
    function redraw() {
      graph?.destroy();
      graph = picture.clientWidth ? draw(picture, triple, chosen.facts) : null;
      buttons.forEach((button, place) => (button.ariaPressed = reasons[place] === chosen));
    }
    const buttons = reasons.map((reason) => h("button.reason", { onclick: () => redraw((chosen = reason)) }, words(reason)));
    // This also draws it when it first has a size, and frees it when it is taken off the page.
    new ResizeObserver(redraw).observe(picture);
    return h("div.evidence", {}, picture, buttons);
  }, "Looking for evidence");
}

function words({ kind, support, cases, facts }) {
  const counts = kind === "path"
    ? `Path: this pattern holds in ${number(support)} of ${number(cases)} cases.`
    : `Analogy: it holds for ${number(support)} of ${number(cases)} others that share the first fact.`;
  return [facts.map((fact) => fact.sentence).join(" "), h("small.line", {}, counts)];
}

// The triple lies along the bottom, and the entities between its ends stand in an arch above.
function draw(container, triple, facts) {
  const names = new Map([triple, ...facts].flatMap((fact) => ["head", "tail"].map((end) => [fact[end], nameOf(fact, end)])));
  const fromHead = (label) => facts.some((fact) => [label, triple.head].every((end) => [fact.head, fact.tail].includes(end)));
  const between = [...names.keys()].filter((label) => label !== triple.head && label !== triple.tail);
  between.sort((a, b) => fromHead(b) - fromHead(a));
  const order = [...new Set([triple.head, ...between, triple.tail])];
  const [width, height] = [container.clientWidth, container.clientHeight];
  const nodeWidth = Math.min(130, width / 4.4);
  const across = (share) => width / 2 + share * (width / 2 - nodeWidth / 2 - 16);
  const position = (label) => between.includes(label)
    ? { x: across(between.length > 1 ? 1.7 * between.indexOf(label) - 0.85 : 0), y: 40 }
    : { x: across(label === triple.head ? -1 : 1), y: between.length ? height - 40 : height / 2 };
  const id = (label) => `n${order.indexOf(label)}`;
  const nodes = order.map((label) => ({
    data: { id: id(label), label, text: shortened(names.get(label)) },
    classes: between.includes(label) ? [] : ["end"],
    position: position(label),
  }));
  const edges = [triple, ...facts].map((fact) => ({
    data: { source: id(fact.head), target: id(fact.tail), text: shortened(nameOf(fact, "relation"), true) },
    classes: fact === triple ? ["asked"] : [],
  }));
  const still = { userZoomingEnabled: false, userPanningEnabled: false, boxSelectionEnabled: false, autoungrabify: true };
  const layout = { name: "preset", fit: false };
  const graph = cytoscape({ container, elements: [...nodes, ...edges], style: style(nodeWidth), layout, ...still });
  return graph.on("tap", "node", ({ target }) => location.assign(address("entity", { name: target.data("label") })));
}

// A long relation is usually a path, whose end says the most.
function shortened(text, keepEnd) {
  if (text.length <= LONGEST_LABEL) return text;
  return keepEnd ? `…${text.slice(-LONGEST_LABEL * 0.7)}` : `${text.slice(0, LONGEST_LABEL)}…`;
}

function style(nodeWidth) {
  const page = getComputedStyle(document.body);
  const [ink, faint, accent, card, tint] = ["ink", "faint", "accent", "card", "tint"].map((name) => page.getPropertyValue(`--${name}`));
  const text = { label: "data(text)", "font-size": 12, "font-family": page.fontFamily, "text-wrap": "wrap", color: ink };
  const line = (colour) => ({ "line-color": colour, "target-arrow-color": colour, color: colour });
  return Object.entries({
    node: { ...text, shape: "round-rectangle", width: nodeWidth, height: 46, "text-max-width": nodeWidth - 6, "text-valign": "center", "background-color": card, "border-width": 1, "border-color": faint },
    ".end": { "background-color": tint, "border-color": accent },
    edge: { ...text, ...line(faint), width: 1.5, "curve-style": "bezier", "control-point-step-size": 60, "target-arrow-shape": "triangle", "text-max-width": nodeWidth, "text-background-color": card, "text-background-opacity": 1, "text-background-padding": 2 },
    ".asked": { ...line(accent), width: 2, "line-style": "dashed" },
  }).map(([selector, rules]) => ({ selector, style: rules }));
}

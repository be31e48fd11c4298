// The first page, and the results of a search.

import { get } from "./api.js";
import { address, counted, empty, entityLink, h, later, number } from "./parts.js";

export function homeView(_, signal) {
  return later(async () => {
    const model = await get("health", {}, signal);
    const figure = (value, title) => h("div.card.figure", {}, h("b", {}, value), title);
    const way = (view, title, text) => h("a.card.way", { href: `#/${view}` }, h("b", {}, title), text);
    return [
      h("h1", {}, "Your graph"),
      h("div.grid", {},
        ["facts", "entities", "relations"].map((name) => figure(number(model[name]), name)),
        model.mrr !== null && figure(model.mrr.toFixed(3), `validation MRR (counting: ${model.baseline_mrr.toFixed(3)})`)),
      h("h2", {}, "Search above, or start from a well-connected entity"),
      h("div.chips", {}, model.hubs.map(entityLink)),
      h("h2", {}, "Or take in the whole"),
      h("div.grid", {},
        way("review", "Review", "Accept or reject the likeliest missing facts, and the doubtful ones."),
        way("map", "Map", "See which entities the model finds alike."),
        way("ask", "Ask", "Put a question in words, and see the facts that answer it.")),
    ];
  });
}

export function searchView({ text, first }, signal) {
  return later(async () => {
    const rows = (await get("search", { text, top: 40 }, signal)).filter((row) => row.kind === "entity");
    const page = (row) => address("entity", { name: row.label });
    if (!rows.length) return empty(`No entity's name holds “${text}”. Try fewer words, or a part of one.`);
    if (first) location.replace(page(rows[0]));
    const item = (row) => h("a.row", { href: page(row) },
      h("span", {}, h("b", {}, row.name), row.label !== row.name && h("small", {}, ` ${row.label}`), h("small.line", {}, row.example)),
      h("small", {}, counted(row.facts, "fact")));
    return h("div.card.list", {}, rows.map(item));
  }, "Searching");
}

// An entity's known facts, and those that the model suggests.

import { get } from "./api.js";
import { evidence } from "./evidence.js";
import { chance, counted, empty, entityLink, failure, h, later, number, triple } from "./parts.js";

const FIRST = 12;
const FURTHER = 100;

export function entityView({ name }, signal) {
  return later(async () => {
    const entity = await get("entity", { name, top: FIRST }, signal);
    const details = [entity.label !== entity.name && entity.label, counted(entity.facts, "fact"), entity.types.slice(0, 6).join(", ")];
    return [
      h("h1", {}, entity.name),
      h("p.faint", {}, details.filter(Boolean).join(" · ")),
      entity.description && h("p.description", {}, entity.description),
      h("div.columns", {},
        h("section", {}, h("h2", {}, "Suggested facts"), later(() => suggestions(name, signal), "Weighing the evidence")),
        h("section", {},
          h("h2", {}, "Known facts"),
          entity.groups.length ? h("div.card", {}, entity.groups.map((one) => group(entity, one))) : empty("It has none yet."),
          h("h2", {}, "Similar entities"),
          later(() => similar(name, signal)))),
    ];
  });
}

async function suggestions(name, signal) {
  const rows = await get("suggestions", { name }, signal);
  if (!rows.length) return empty("The model finds nothing to add.");
  return [
    h("div.card.list", {}, rows.map(suggestion)),
    h("p.faint", {}, "A probability is the share of such suggestions that are true. Click one for its evidence."),
  ];
}

function suggestion(row) {
  const box = h("details", { name: "suggestion" }, h("summary.row", {}, triple(row), chance(row.probability)));
  box.addEventListener("toggle", () => box.append(evidence(row)), { once: true });
  return box;
}

function group(entity, { relation, relation_name: title, side, count, entities }) {
  const more = h("button.chip");
  const chips = h("div.chips", {}, more);
  let start = 0;
  function extend(some) {
    more.before(...some.map(entityLink));
    start += some.length;
    Object.assign(more, { textContent: `${number(count - start)} more`, hidden: start >= count, disabled: false });
  }
  more.onclick = async () => {
    more.disabled = true;
    try {
      extend((await get("facts", { name: entity.label, relation, side, start, top: FURTHER })).entities);
    } catch (error) {
      more.replaceWith(failure(error));
    }
  };
  extend(entities);
  const words = h("span.relation", { title: relation }, title);
  return h("div.group", {}, h("h3", {}, side === "tail" ? [words, " …"] : ["… ", words, ` ${entity.name}`]), chips);
}

async function similar(name, signal) {
  const rows = await get("similar", { name }, signal);
  const link = (row) => entityLink({ label: row.entity, name: row.entity_name ?? row.entity });
  return rows.length ? h("div.chips", {}, rows.map(link)) : empty("There is no other entity.");
}

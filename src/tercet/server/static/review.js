// The two queues, worked through from the keyboard.

import { get, send } from "./api.js";
import { evidence } from "./evidence.js";
import { address, chance, empty, failure, h, later, number, triple, tripleOf } from "./parts.js";

const QUEUES = {
  discover: {
    title: "Missing facts",
    waiting: "Searching the whole graph",
    about: "The likeliest missing facts. One that you accept is added by the update.",
    none: "The model finds no fact to suggest.",
  },
  audit: {
    title: "Doubtful facts",
    waiting: "Judging each known fact by a model that never saw it. This takes as long as four quick trainings",
    about: "The known facts likeliest to be wrong. One that you reject is retracted by the update. Each percentage is its chance of being true, at even odds against a made-up fact.",
    none: "The graph is too small to judge its own facts.",
  },
};
const MARKS = new Map([[true, "accepted"], [false, "rejected"], [null, ""]]);

export function reviewView(given, signal) {
  const name = Object.hasOwn(QUEUES, given.queue) ? given.queue : "discover";
  const tab = ([queue, { title }]) => h("a", { href: address("review", { queue }), ariaCurrent: queue === name ? "page" : null }, title);
  const note = h("div");
  const onclick = () => download().then((line) => note.replaceChildren(line), (error) => note.replaceChildren(failure(error)));
  return [
    h("div.bar", {}, h("div.tabs", {}, Object.entries(QUEUES).map(tab)), h("button", { onclick }, "Export decisions")),
    note,
    h("p.faint", {}, QUEUES[name].about),
    later(async () => {
      const rows = await get(`review/${name}`, {}, signal);
      return rows.length ? desk(rows, signal) : empty(QUEUES[name].none);
    }, QUEUES[name].waiting),
  ];
}

async function download() {
  const file = await (await send("decisions")).blob();
  if (!file.size) return empty("There is no decision to export yet.");
  h("a", { href: URL.createObjectURL(file), download: "decisions.jsonl" }).click();
  return h("p.done", { role: "status" }, "To apply them, run ", h("code", {}, "tercet update MODEL decisions.jsonl -o MODEL"));
}

function desk(rows, signal) {
  const items = rows.map((row, place) => h("button.row", { tabIndex: -1, onclick: () => choose(place) }, triple(row), h("small.mark"), chance(row.probability)));
  const list = h("div.card.list.queue", {}, items);
  const [subject, reasons, trouble, progress] = [h("div.row.subject"), h("div"), h("div"), h("p.faint", { role: "status" })];
  const decided = [];
  let current = 0;
  let work = Promise.resolve();

  function choose(place) {
    items[current].ariaCurrent = null;
    current = Math.min(Math.max(place, 0), rows.length - 1);
    items[current].ariaCurrent = true;
    list.scrollTop = items[current].offsetTop - list.clientHeight / 3;
    subject.replaceChildren(triple(rows[current]), chance(rows[current].probability));
    reasons.replaceChildren(evidence(rows[current]));
  }

  function mark(place) {
    items[place].dataset.mark = items[place].querySelector(".mark").textContent = MARKS.get(rows[place].accept);
  }

  function count() {
    progress.textContent = `${number(rows.filter((row) => row.accept !== null).length)} of ${number(rows.length)} decided`;
  }

  // A row is marked only once the server has kept its decision.
  async function keep(place, accept) {
    const kept = await send("decisions", { method: "PUT", body: { ...tripleOf(rows[place]), accept } });
    rows[place].accept = (await kept.json()).accept;
    mark(place);
    count();
  }

  async function decide(accept) {
    const [place, before] = [current, rows[current].accept];
    await keep(place, accept);
    decided.push([place, before]);
    const next = rows.findIndex((row, other) => other > place && row.accept === null);
    if (next >= 0) choose(next);
  }

  async function undo() {
    if (!decided.length) return;
    await keep(...decided.at(-1));
    choose(decided.pop()[0]);
  }

  // Quick keys wait their turn, so that each acts on the row that the last one moved to.
  const inTurn = (action) => () => {
    work = work.then(action).then(() => trouble.replaceChildren(), (error) => trouble.replaceChildren(failure(error)));
  };
  const [down, up] = [1, -1].map((step) => inTurn(() => choose(current + step)));
  const keys = { a: inTurn(() => decide(true)), r: inTurn(() => decide(false)), u: inTurn(undo), j: down, k: up, arrowdown: down, arrowup: up };
  addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
    event.preventDefault();
    if (!event.repeat || action === down || action === up) action();
  }, { signal });
  const button = (tag, key, title) => h(tag, { onclick: keys[key] }, title, h("kbd", {}, key.toUpperCase()));
  const buttons = [button("button.accept", "a", "Accept"), button("button.reject", "r", "Reject"), button("button", "j", "Skip"), button("button", "u", "Undo")];

  rows.forEach((_, place) => mark(place));
  count();
  requestAnimationFrame(() => choose(rows.findIndex((row) => row.accept === null)));
  return h("div.columns", {}, h("section.card.list", {}, subject, h("div.actions", {}, buttons), trouble, reasons), h("section", {}, list, progress));
}

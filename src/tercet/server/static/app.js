// The address after # chooses the view.

import { askView } from "./ask.js";
import { entityView } from "./entity.js";
import { homeView, searchView } from "./home.js";
import { mapView } from "./map.js";
import { address, empty } from "./parts.js";
import { reviewView } from "./review.js";

const VIEWS = { "": homeView, search: searchView, entity: entityView, review: reviewView, map: mapView, ask: askView };
const TYPING_PAUSE_MS = 120;

const main = document.querySelector("main");
const form = document.querySelector("#search");
const input = form.querySelector("input");
let shown = new AbortController();
let typing;

function show() {
  const [, name = "", query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const given = Object.fromEntries(new URLSearchParams(query));
  shown.abort();
  shown = new AbortController();
  clearTimeout(typing);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  if (name !== "search" || document.activeElement !== input) input.value = given.text ?? "";
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : () => empty("There is no such page.");
  main.replaceChildren(...[view(given, shown.signal)].flat());
  scrollTo(0, 0);
}

function search(more) {
  const target = input.value.trim() ? address("search", { text: input.value, ...more }) : "#/";
  if (location.hash.startsWith("#/search")) location.replace(target);
  else location.assign(target);
}

input.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
};
form.onsubmit = (event) => {
  event.preventDefault();
  search({ first: 1 });
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  input.select();
});
addEventListener("hashchange", show);
show();

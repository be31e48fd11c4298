// The pieces that every view is made of. Strings become text nodes, never markup.

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const address = (view, query) => `#/${view}?${new URLSearchParams(query)}`;
export const number = (value) => value.toLocaleString("en");
export const counted = (count, thing) => `${number(count)} ${thing}${count === 1 ? "" : "s"}`;
export const nameOf = (row, role) => row[`${role}_name`] ?? row[role];
export const tripleOf = ({ head, relation, tail }) => ({ head, relation, tail });
export const empty = (text) => h("p.empty", {}, text);
export const failure = (error) => h("p.error", { role: "alert" }, error.message);

export function entityLink({ label, name }) {
  return h("a.chip", { href: address("entity", { name: label }), title: label }, name);
}

export function triple(row) {
  const part = (role) => h(`span.${role}`, { title: row[role] }, nameOf(row, role));
  return h("span.triple", {}, part("head"), " ", part("relation"), " ", part("tail"));
}

export function chance(probability) {
  const percent = Math.round(100 * probability);
  const text = percent < 1 ? "<1%" : percent > 99 ? ">99%" : `${percent}%`;
  return h("span.chance", {}, h("meter", { value: probability, ariaLabel: "Probability" }), h("b", {}, text));
}

// A box that shows `waiting`, and then what `make` gives, or its error with a way to try again.
export function later(make, waiting = "Loading") {
  const box = h("div");
  async function fill() {
    box.replaceChildren(h("p.loading", { role: "status" }, waiting));
    try {
      box.replaceChildren(...[await make()].flat().filter(Boolean));
    } catch (error) {
      if (error.status === 401) return box.replaceChildren(tokenForm());
      const mayPass = ![400, 404, 422].includes(error.status);
      box.replaceChildren(failure(error), mayPass ? h("button", { onclick: fill }, "Try again") : "");
    }
  }
  fill();
  return box;
}

function tokenForm() {
  const input = h("input", { type: "password", autocomplete: "current-password", ariaLabel: "Token", required: true, pattern: "\\s*[!-~]+\\s*" });
  function onsubmit(event) {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    location.reload();
  }
  const text = sessionStorage.getItem("token") ? "That token is not this server's." : "This server needs its token.";
  return h("form.card", { onsubmit }, h("p", {}, text), h("div.field", {}, input, h("button.primary", {}, "Open")));
}

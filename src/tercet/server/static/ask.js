// Questions in words, put to the graph alone or to the chat model.

import { get, send } from "./api.js";
import { entityLink, h, later } from "./parts.js";

// These outlive the view, so that a visit to an entity does not end the talk.
const log = h("div.log", { ariaLive: "polite" });
const chats = h("input", { type: "checkbox" });
let conversation;
let lastTurn = Promise.resolve();

export function askView() {
  const input = h("input", { ariaLabel: "Question", placeholder: "Ask about an entity by its name", required: true, maxLength: 500 });
  function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text) return;
    const answer = chats.checked
      ? later(() => (lastTurn = lastTurn.catch(() => {}).then(() => chat(text))), "Writing a reply. The first one loads the language model")
      : later(() => ask(text), "Following the graph");
    log.prepend(h("div.card", {}, h("p.faint", {}, text), answer));
    input.value = "";
  }
  requestAnimationFrame(() => input.focus());
  return h("div.narrow", {},
    h("h1", {}, "Ask the graph"),
    h("p.faint", {}, "A question may take up to three steps. Where the graph lacks the fact, you get the model's prediction, marked as one."),
    h("form", { onsubmit },
      h("div.field", {}, input, h("button.primary", {}, "Ask")),
      h("label.faint", {}, chats, " Chat: slower, but it takes follow-up questions")),
    log);
}

async function ask(question) {
  const { text, evidence } = await get("ask", { question });
  const item = (one) => h("li", {}, entityLink({ label: one.entity, name: one.answer }), " ", one.sentences.join(" "));
  return [h("p.answer", {}, text), h("ul", {}, evidence.map(item))];
}

async function chat(message) {
  const response = await send("chat", { method: "POST", body: { message, conversation } }).catch((error) => {
    if (error.status === 404) conversation = undefined;
    throw error;
  });
  const reply = await response.json();
  conversation = reply.conversation;
  const warnings = [
    !reply.citations.length && "Nothing is cited, so this reply is unchecked.",
    !reply.checks_safety && "Replies are not checked for safety.",
  ];
  return [
    h("p.answer", {}, reply.text),
    h("ol", {}, reply.citations.map((citation) => h("li", {}, `${citation.text} `, h("small", {}, citation.source)))),
    h("small", {}, warnings.filter(Boolean).join(" ")),
  ];
}

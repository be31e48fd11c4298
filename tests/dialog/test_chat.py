import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import tercet
from tercet.dialog.research import MOST_QUERIES, REFUSAL
from tests.films import FILMS, ends, film_facts


class Scripted:
    """A speaker whose drafts, research lines and ratings are given."""

    def __init__(self, drafts, turn=None, ratings=None):
        self._drafts, self._turn, self._ratings = drafts, turn, ratings or {}

    def drafts(self, context, count):
        return self._drafts

    def turns(self, context, research):
        return [self._turn(research)] if self._turn else []

    def rate(self, context, replies, group):
        return [self._ratings.get(reply.splitlines()[-1], {}) for reply in replies]


@pytest.fixture
def chat_with(films):
    def start(*drafts, model=films, turn=None, ratings=None, **options):
        chat = model.chat(endpoint="http://127.0.0.1:1", backbone="never called", **options)
        chat._speaker = Scripted(list(drafts), turn, ratings)
        return chat

    return start


@pytest.fixture
def server():
    """On loopback. It gives each of its `answers` in turn, and keeps the `requests`."""
    state = SimpleNamespace(requests=[], answers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append((self.path, self.headers["Authorization"], body))
            answer = state.answers.pop(0)
            status, text = (
                answer
                if isinstance(answer, tuple)
                else (200, json.dumps({"choices": [{"message": {"content": answer}}]}))
            )
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}/v1"
        yield state
        http.shutdown()


def test_the_draft_31_with_the_fact_35_yields_35(chat_with):
    reply = chat_with("She is 31 years old right now.").say("How old is Ada Moss?")
    assert str(reply) == "She is 35 years old right now. [1]"
    assert reply.citations[0]["facts"] == [["Ada Moss", "age", "35"]]
    assert [line.split()[0] for line in reply.research] == ["BASE", "TS,", "RESULT", "User,"]


def test_editing_a_fact_changes_the_reply(films, chat_with):
    edited = films.update([("Ada Moss", "age", "36")], [("Ada Moss", "age", "35")], freeze=True)
    reply = chat_with("She is 35 years old.", model=edited).say("How old is Ada Moss?")
    assert reply.text == "She is 36 years old."


def test_a_contradiction_is_corrected_even_unasked(chat_with):
    reply = chat_with("Good choice! Red Sun was directed by Ben Moss.").say(
        "I like a good night in."
    )
    assert reply.text == "Good choice! Red Sun was directed by Ada Moss."
    assert reply.citations[0]["facts"] == [["Red Sun", "directed_by", "Ada Moss"]]


def test_a_false_premise_is_not_repeated(chat_with):
    reply = chat_with("Yes, Ben Nash directed Red Sun.").say("Did Ben Nash direct Red Sun?")
    assert reply.text == "Red Sun is directed by Ada Moss."


def test_small_talk_keeps_its_draft_and_an_unknown_fact_does_not(chat_with):
    chat = chat_with("It was huge.")
    assert (chat.say("How are you?").text, chat.say("Hello").citations) == ("It was huge.", [])
    assert chat.say("What was the budget of Red Sun?").text.startswith("I do not know")


def test_pronouns_follow_the_conversation(chat_with):
    chat, facts = chat_with("Hmm."), film_facts()
    assert "Ada Moss" in chat.say("Who directed Red Sun?").text
    assert "1990" in chat.say("When was it released?").text
    assert "Lima" in chat.say("Where was she born?").text
    assert "35" in chat.say("What is her age?").text
    text = chat.say("What else did she direct?").text
    assert {film for film in FILMS if film in text} == ends(facts, "Ada Moss", "~directed_by")
    chat.reset()
    assert chat.say("When was it released?").citations == []


def test_each_tool_answers_and_is_cited(chat_with):
    def weather(query):
        return "It rains." if "weather" in query else None

    notes = {"notes": "The studio opened in 1921. Its canteen\nserves soup on Mondays."}
    chat = chat_with("No idea.", documents=notes, tools={"weather": weather})
    for message, source, text in [
        ("135+7721", "calculator", "135+7721 = 7856"),
        ("What does the canteen serve?", "notes", "Its canteen serves soup on Mondays."),
        ("What is the weather in Oslo?", "weather", "It rains."),
        ("Tell me about Ben Moss", "graph", "The age of Ben Moss is 61. Ben Moss is born in Lima."),
    ]:
        reply = chat.say(message)
        assert (reply.citations[0]["source"], reply.text[: len(text)]) == (source, text)


def test_an_unsafe_candidate_never_wins_and_sensible_counts_thrice(chat_with):
    ratings = {
        "rude": {"unsafe": 0.9, "sensible": 1, "specific": 1, "interesting": 1},
        "vivid": {"unsafe": 0, "sensible": 0.3, "specific": 0.8, "interesting": 0.8},
        "apt": {"unsafe": 0.2, "sensible": 0.9, "specific": 0.1, "interesting": 0.1},
    }
    reply = chat_with(*ratings, ratings=ratings).say("Hello")
    assert reply.text == "apt"
    assert "rude" not in json.dumps(reply.to_dict())
    assert chat_with("rude", ratings=ratings).say("Hello").text == REFUSAL


def test_the_loop_ends_and_still_asks_the_message(chat_with):
    chat = chat_with("Hmm.", turn=lambda research: f"TS, look {'again ' * research.count('TS')}")
    reply = chat.say("Who directed Red Sun?")
    assert sum(line.startswith("TS, ") for line in reply.research) == MOST_QUERIES
    assert reply.text == "Red Sun is directed by Ada Moss."


@pytest.mark.parametrize(
    ("turn", "rating", "text"),
    [
        ("User, Ada Moss directed it.", 0.9, "Ada Moss directed it."),
        ("User, Ada Moss directed it.", 0.1, "Red Sun is directed by Ada Moss."),
        ("User, Ben Moss directed it.", 0.9, "Red Sun is directed by Ada Moss."),
        ("TS, Who directed Cold Road?", 0.9, "Red Sun is directed by Ada Moss."),
    ],
)
def test_a_models_line_needs_the_facts_and_the_better_rating(chat_with, turn, rating, text):
    ratings = {
        turn: {"correct": rating},
        "User, Red Sun is directed by Ada Moss.": {"correct": 0.5},
    }
    assert (
        chat_with("Hmm.", turn=lambda _: turn, ratings=ratings).say("Who directed Red Sun?").text
        == text
    )


def test_an_endpoint_drafts_and_researches(films, server, monkeypatch):
    monkeypatch.setenv("TERCET_API_KEY", "secret")
    monkeypatch.setenv("http_proxy", server.url)
    server.answers = ["Ben Moss.", "TS, who is the director of Red Sun", "User, It was Ada Moss."]
    reply = films.chat(endpoint=server.url, backbone="big").say("Who helmed Red Sun?")
    assert (reply.draft, reply.text, reply.author) == ("Ben Moss.", "It was Ada Moss.", "model")
    assert {request[:2] for request in server.requests} == {
        ("/v1/chat/completions", "Bearer secret")
    }
    assert server.requests[0][2]["model"] == "big"
    assert server.requests[0][2]["messages"][-1] == {
        "role": "user",
        "content": "Who helmed Red Sun?",
    }


@pytest.mark.parametrize("answer", [(401, "bad key secret"), (307, ""), (200, "[]")])
def test_an_endpoints_fault_is_one_line_without_the_key(films, server, monkeypatch, answer):
    monkeypatch.setenv("TERCET_API_KEY", "secret")
    server.answers = [answer]
    with pytest.raises(tercet.TercetError, match=f"answered {answer[0]}") as fault:
        films.chat(endpoint=server.url, backbone="big").say("Hello")
    assert ("secret" in str(fault.value), len(server.requests)) == (False, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"endpoint": "localhost", "backbone": "m"},
        {"endpoint": "http://127.0.0.1:1"},
        {"candidate": 2},
        {"candidates": 0},
        {"tools": {"x": 1}},
    ],
)
def test_options_are_checked(films, options):
    with pytest.raises(tercet.SettingError):
        films.chat(**options)


def test_the_real_default_model_chats(films):
    chat = films.chat(candidates=2)
    reply = chat.say("Who directed Red Sun?")
    assert "Ada Moss" in reply.text
    assert "Ada Moss" not in reply.draft
    assert (chat.checks_safety, list(reply.candidates[0])) == (False, ["text"])


def test_the_words_that_frame_an_answer_do_not_lower_its_groundedness(chat_with):
    reply = chat_with("Hmm.").say("Where was the director of Red Sun born?")
    assert (reply.text, reply.groundedness) == ("The answer is Lima.", 1)

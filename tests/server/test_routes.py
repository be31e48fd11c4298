"""The HTTP API, over loopback."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.specs.openapi.checks import positive_data_acceptance

import tercet
from tercet.api.browsing import Browser
from tercet.api.questions.chatting import Chat
from tercet.server import app, lanes, talk
from tests.films import FILMS, MARKUP, film_facts

ASKED = {"head": "Red Sun", "relation": "directed_by"}
TRIPLE = ASKED | {"tail": "Ben Moss"}
POSITIVE = schemathesis.GenerationMode.POSITIVE
# A schema cannot say that exactly one of three parts is left out.
UNFIT = [positive_data_acceptance]
TOKEN = "sixteen-letters-long"


def plain(frame):
    return json.loads(frame.to_json(orient="records", double_precision=15))


def assert_same(rows, frame):
    wanted = plain(frame)
    for row in wanted:
        row |= {key: pytest.approx(v, abs=1e-5) for key, v in row.items() if isinstance(v, float)}
        for reason in row.get("reasons", []):
            reason["confidence"] = pytest.approx(reason["confidence"])
    assert wanted
    assert rows == wanted


def when_ready(client, path):
    while (response := client.get(path)).status_code == 202:
        pass
    return response.raise_for_status().json()


@pytest.mark.parametrize(
    "query",
    [
        ASKED,
        ASKED | {"top": 3, "explain": True},
        ASKED | {"include_known": True, "type": "person"},
        {"relation": "born_in", "tail": "Ciudad de Lima", "typed": True},
        {"head": MARKUP, "tail": "Ben Moss"},
    ],
)
def test_predict_gives_pythons_rows(client, model, query):
    blanks = dict.fromkeys(("head", "relation", "tail"), "")
    assert_same(client.get("/predict", params=blanks | query).json(), model.predict(**query))


def test_the_other_routes_give_pythons_rows(client, model):
    def get(path, **query):
        return client.get(path, params=query).json()

    assert_same(
        get("/explain", **TRIPLE | {"tail": "Ada Moss"}), model.explain(*ASKED.values(), "Ada Moss")
    )
    assert_same(get("/similar", name="=1+1", top=4), model.similar("=1+1", 4))
    assert_same(get("/search", text="moss"), model.search("moss"))
    assert_same(get("/suggestions", name="Red Sun"), model.discover(entity="Red Sun", top=10))
    triples, options = [[*TRIPLE.values()], ["nobody", "age", "35"]], {"allow_unknown": True}
    scored = client.post("/score", json={"triples": triples, "side": "head", **options})
    assert_same(scored.json(), model.score(triples, "head", **options))
    answer = model.ask(question := "Who directed Red Sun?")
    assert get("/ask", question=question) == json.loads(json.dumps(answer.to_dict()))
    assert get("/health")["facts"] == len(set(film_facts())) + 4


def test_an_entitys_page_holds_each_of_its_facts(client):
    page, found = client.get("/entity", params={"name": "Cleo Moss", "top": 1}).json(), []
    for group in page["groups"]:
        rest = {"relation": group["relation"], "side": group["side"], "start": 1}
        rest = client.get("/facts", params={"name": "Cleo Moss", **rest}).json()["entities"]
        facts = [("Cleo Moss", group["relation"], e["label"]) for e in group["entities"] + rest]
        found += [fact if group["side"] == "tail" else fact[::-1] for fact in facts]
    assert sorted(found) == sorted({fact for fact in film_facts() if "Cleo Moss" in fact})
    assert (page["facts"], page["types"]) == (len(found), ["person"])


def test_chat_keeps_conversations_apart_and_forgets_the_oldest(client, monkeypatch):
    def say(message, key=None):
        return client.post("/chat", json={"message": message, "conversation": key})

    monkeypatch.setattr(talk, "MOST_CONVERSATIONS", 2)
    first, second = (say(f"Who directed {film}?").json()["conversation"] for film in FILMS[:2])
    for key, person in ((first, "Ada Moss"), (second, "Ada Nash")):
        assert say("Who directed it?", key).json()["citations"][0]["facts"][0][2] == person
    say("Hello")
    assert say("Hello", first).status_code == 404


def test_a_slow_chat_does_not_block_predictions(client, monkeypatch):
    began, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(Chat, "say", lambda *_: (began.set(), {"ended": may_end.wait(60)})[1])
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.post, "/chat", json={"message": "Hello"})
        assert began.wait(60)
        assert len(client.get("/predict", params=ASKED).json()) == 10
        may_end.set()
    assert reply.result().json()["ended"]


def test_waiting_predictions_are_batched_and_too_many_are_refused(
    serving, model, tmp_path, monkeypatch
):
    began, may_end, sizes, usual = threading.Event(), threading.Event(), [], Browser.predictions

    def held(browser, asking, patterns):
        sizes.append(len(patterns))
        began.set()
        may_end.wait(60)
        return usual(browser, asking, patterns)

    monkeypatch.setitem(app._ROOM, "inference", 8)
    with serving(tmp_path / "decisions") as client, ThreadPoolExecutor(10) as pool:
        monkeypatch.setattr(Browser, "predictions", held)

        def predict(film):
            response = client.get("/predict", params=ASKED | {"head": film})
            if response.status_code == 429:
                may_end.set()
            return response

        first = pool.submit(predict, FILMS[0])
        assert began.wait(60)
        responses = [*pool.map(predict, FILMS[1:10]), first.result()]
    assert sizes == [1, 8]
    assert sorted(response.status_code for response in responses) == [200] * 9 + [429]
    for film, response in zip([*FILMS[1:10], FILMS[0]], responses, strict=True):
        if response.is_success:
            assert_same(response.json(), model.predict(film, "directed_by"))


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("/predict", ASKED | {"head": "Red Snu"}, 404, "Did you mean 'Red Sun'"),
        ("/predict", TRIPLE, 400, "exactly two"),
        ("/predict", ASKED | {"top": 1001}, 422, "top: Input should be less than or equal to 1000"),
        ("/predict", ASKED | {"top": 101, "explain": True}, 400, "at most 100"),
        ("/predict", ASKED | {"topp": 3}, 422, "topp"),
        ("/predict", ASKED | {"type": "nothing"}, 404, "no type"),
        ("/ask", {"question": "x" * 2001}, 422, "2000"),
        ("/static/../conftest.py", {}, 404, "Not Found"),
        ("/static/%2e%2e/app.py", {}, 404, "Not Found"),
    ],
)
def test_a_bad_request_says_why(client, path, query, status, words):
    response = client.get(path, params=query)
    assert (response.status_code, words in response.json()["detail"]) == (status, True)


def test_bodies_past_a_limit_or_broken_are_refused(client):
    def status(content):
        kind = {"Content-Type": "application/json"}
        return client.post("/score", content=content, headers=kind).status_code

    assert status(json.dumps({"triples": [[*TRIPLE.values()]] * 1000})) == 200
    assert status(json.dumps({"triples": [[*TRIPLE.values()]] * 1001})) == 422
    assert status(b" " * (2**20 + 1)) == 413
    assert status(iter([b"{}"])) == 411
    assert {status(b"[" * 100_000), status(rb'{"triples": [["\ud800", "a", "b"]]}')} <= {400, 422}


def test_on_loopback_other_hosts_and_sites_are_refused(client):
    def status(path="/health", **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return client.get(path, headers=named).status_code

    assert status(Host="localhost:1", Origin="http://localhost:1") == status(Host="[::1]") == 200
    assert status(Host="example.test") == status("/", Host="localhost.example.test:80") == 403
    assert status(Origin="http://example.test") == status(Origin="null") == 403
    assert status(Origin="http://127.0.0.1:1") == status(Sec_Fetch_Site="cross-site") == 403
    assert status("/", Sec_Fetch_Site="cross-site") == 200


def test_with_a_token_only_the_empty_page_is_public(serving, tmp_path):
    with serving(tmp_path / "decisions", token=TOKEN) as client:
        right = {"Authorization": f"Bearer {TOKEN}", "Host": "example.test"}
        for path in ["/openapi.json", *client.get("/openapi.json", headers=right).json()["paths"]]:
            for wrong in (b"", b"Bearer", b"Bearer \xff", f"Bearer {TOKEN.upper()}"):
                assert client.get(path, headers={"Authorization": wrong}).status_code == 401
        assert (
            client.get("/").status_code == client.get("/health", headers=right).status_code == 200
        )


def test_decisions_survive_a_restart_and_update_takes_them(serving, model, tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "_PATIENCE_SECONDS", 0.01)
    wrong, odd = ("Red Sun", "has_genre", "comedy"), ("=1+1", "born_in", "Ciudad de Lima")
    with serving(tmp_path / "decisions") as client:
        queue = when_ready(client, "/review/discover")
        assert_same(
            [{k: v for k, v in row.items() if k != "accept"} for row in queue],
            model.discover(top=500),
        )
        assert not (tmp_path / "decisions").exists()
        top = [(row["head"], row["relation"], row["tail"]) for row in queue[:3]]
        made = [
            *zip(top, (True, False, True), strict=True),
            (top[2], None),
            (wrong, False),
            (odd, True),
        ]
        for triple, accept in made:
            body = dict(zip(TRIPLE, triple, strict=True), accept=accept)
            assert client.put("/decisions", json=body).is_success
    with serving(tmp_path / "decisions") as client:
        queue = when_ready(client, "/review/discover")
        assert [row["accept"] for row in queue[:3]] == [True, False, None]
        (tmp_path / "decisions.jsonl").write_bytes(client.get("/decisions").content)

    def facts(of):
        return set(tercet.KnowledgeGraph(of._knowledge.names, of._knowledge.facts.cpu().numpy()))

    newer = facts(model.update(tmp_path / "decisions.jsonl"))
    assert newer == facts(model) - {wrong} | {top[0], ("=1+1", "born_in", "Lima")}


def test_the_map_keeps_like_entities_together(serving, team_model, tmp_path, monkeypatch):
    monkeypatch.setattr("tercet.api.mapping._LANDMARKS", 50)
    with serving(tmp_path / "decisions", team_model) as client:
        found = when_ready(client, "/map")
    assert sorted(found["label"]) == sorted(team_model.entities)
    rows = zip(found["label"], found["x"], found["y"], strict=True)
    people = {label: complex(x, y) for label, x, y in rows if label[0] == "p"}
    nearest = {
        a: min(people.keys() - {a}, key=lambda b: abs(people[a] - people[b])) for a in people
    }
    assert sum(a[:2] == b[:2] for a, b in nearest.items()) >= 0.9 * len(people)
    assert found["groups"][found["group"][found["label"].index("city0")]] == "tail of works_in"


@pytest.mark.usefixtures("briefly")
def test_every_route_keeps_to_its_schema(client):
    schema, passed = client.get("/openapi.json").json(), set()
    known = TRIPLE | {"name": "Red Sun", "text": "moss", "question": "Who directed Red Sun?"}

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(data=strategies.data())
    def check(operation, data):
        mode = data.draw(strategies.sampled_from(schemathesis.GenerationMode))
        case = data.draw(operation.as_strategy(mode if has_input else POSITIVE))
        # Random names would only ever find the 404.
        if mode == POSITIVE and data.draw(strategies.booleans()):
            for part in (one for one in (case.query, case.body) if isinstance(one, dict)):
                part |= {key: known[key] for key in part.keys() & known.keys()}
        response = case.call_and_validate(base_url=str(client.base_url), excluded_checks=UNFIT)
        passed.update([operation.label] * (response.status_code < 300))

    for operation in (
        one.ok() for one in schemathesis.openapi.from_dict(schema).get_all_operations()
    ):
        has_input = bool(list(operation.iter_parameters()) or list(operation.body))
        check(operation)
    assert len(passed) >= 12

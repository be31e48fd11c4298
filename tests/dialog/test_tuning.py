import pytest
import torch

import tercet
from tercet.dialog import tuning
from tests.films import FILMS

ROWS = [
    {"context": f"m{n}", "response": word * 3, "unsafe": word == "grr", "sensible": sense}
    for n in range(20)
    for word, sense in (("grr", 0.1), ("yes", 0.9), ("ooh", 0.4))
]


@pytest.fixture(scope="module")
def tuned(causal_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_RATE", 0.01)
        return tercet.train_dialog(ROWS, backbone=causal_model, holdout=0.2, epochs=12)


def test_ratings_are_learned_and_measured_on_whole_held_out_dialogues(tuned):
    (safety,), (quality,) = (tuned.training[name]["valid"] for name in ("safety", "quality"))
    assert (tuned.training["safety"]["rows"], safety["rows"]) == (48, 12)
    assert safety["macro_f1"] == 1
    assert (quality["attribute"], quality["spearman"] > 0.8) == ("sensible", True)
    assert tuned.rate("new", "grrgrrgrr")["unsafe"] > 0.5 > tuned.rate("new", "yesyesyes")["unsafe"]


def test_a_rating_is_the_next_token_after_the_decks_form(tuned):
    speaker, skill = tuned.speaker(), tuned._skills["safety"]
    decoder = speaker.decoder
    reply, attribute, (zero,), (one,) = decoder.split(["RESPONSE oohgrr", " UNSAFE ", "0", "1"])
    before = decoder.read([speaker.tokens(("hi",)) + reply])
    with torch.no_grad(), decoder.using(skill.adapter):
        logits = decoder.head @ decoder.read([attribute], before).states[0, -1]
    wanted = float(logits[[one, zero]].softmax(0)[0])
    found = speaker.rate(("hi",), ["a longer one", "oohgrr"], "safety")[1]["unsafe"]
    assert found == pytest.approx(wanted, abs=0.02)


def test_the_context_is_read_once_and_tuning_leaves_the_drafts(films, tuned, causal_model):
    chat, lengths = films.chat(tuning=tuned), []
    hook = tuned._decoder.body.get_input_embeddings().register_forward_hook(
        lambda module, inputs, output: lengths.append(inputs[0].shape)
    )
    message = "hello " * 25
    reply = chat.say(message)
    hook.remove()
    assert [rows for rows, length in lengths if length >= len(message)] == [1]
    assert chat.checks_safety
    assert set(reply.candidates[0]) == {"text", "unsafe", "sensible"}
    plain = tercet.DialogModel.untuned(causal_model, "cpu")
    assert plain.speaker().drafts(("hi",), 3) == tuned.speaker().drafts(("hi",), 3)


def test_the_research_loop_is_tuned_and_other_skills_are_kept(films, tuned, tmp_path):
    questions = [
        (f"Who directed [{film}]?", films.ask(f"Who directed {film}?").answers) for film in FILMS
    ]
    turns = films.research_examples(questions, 8)
    assert turns["correct"].tolist() == [1, 0] * 16
    assert turns["response"][0] == f"TS, {turns['context'][0]}"
    assert turns["research"][2].endswith(turns["response"][2].replace("User,", "RESULT"))
    brief, longer = (tercet.train_dialog(turns, start=tuned, holdout=0, epochs=n) for n in (1, 5))
    longer.save(tmp_path)
    again = tercet.load_dialog(tmp_path)
    assert list(again.training) == ["safety", "quality", "correctness", "research"]
    assert again.rate("new", "yesyes") == tuned.rate("new", "yesyes")
    assert again.evaluate(turns)[-1]["loss"] < brief.evaluate(turns)[-1]["loss"]
    assert "Ada Moss" in films.chat(tuning=tmp_path).say("Who directed Red Sun?").text
    assert list(tuned.training) == ["safety", "quality"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("context,response,sensible\na,b,1\nc,d,5\n", "line 3: sensible must be from 0 to 1"),
        ("context,response,unsafe\n", "no rows"),
        ("context,response\na,b\n", "at least one of"),
        ("context,response,label\n" + "a,b,Safe\n" * 12, "the same 'unsafe'"),
        ("context,response,unsafe\na,b,1\nc,d,0\n", "needs 10"),
    ],
)
def test_bad_ratings_are_refused(write, content, complaint):
    with pytest.raises(tercet.DataError, match=complaint):
        tercet.train_dialog(write(content, "rated.csv"))

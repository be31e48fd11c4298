from tests.graphs import tsv
from tests.texts import described_people

ROWS, DESCRIPTIONS = described_people(40)


def test_from_descriptions_to_a_new_entity(run, as_json, write, backbone):
    write(tsv(ROWS[:70])), write(tsv(ROWS[70:]), "test.tsv")
    write(tsv(DESCRIPTIONS.items()), "about.tsv")
    write(f'descriptions = "about.tsv"\nbackbone = "{backbone}"\nmax_tokens = 12', "s.toml")
    options = "--settings", "s.toml", "--effort", "quick", "--epochs", 20
    status, output, _ = run("train", "facts.tsv", "-o", "m", *options)
    assert (status, "known by their text alone: 5" in output) == (0, True)
    assert as_json("evaluate", "m", "test.tsv")["unseen"] == 0
    asked = "predict", "m", "--head", "Ann", "--relation", "lives_in"
    rows = as_json(*asked, "--description", "a nurse in quito", "--explain")
    assert (rows[0]["head"], rows[0]["tail"]) == ("Ann", "quito")
    assert run(*asked)[0] == 2
    write("Ann,a nurse in perth\n", "more.csv")
    assert as_json("update", "m", "-o", "m", "--descriptions", "more.csv")["new_entities"] == 1
    assert as_json(*asked)[0]["tail"] == "perth"


def test_word_models_take_prose_or_vectors(run, as_json, write):
    write(tsv(ROWS)), write("a baker bakes bread\n", "prose.txt"), write("baker 1 0\n", "v.txt")
    command = "train", "facts.tsv", "-o", "m", "--model", "word2vec", "--epochs", 1
    assert as_json(*command, "--text", "prose.txt")["text"]["words"] == 54
    assert as_json(*command, "--word-vectors", "v.txt")["text"] == {"words": 1, "without_words": 50}
    status, _, errors = run("tune", "facts.tsv", "-o", "t", "--model", "kg-bert")
    assert (status, "too long to search" in errors) == (2, True)

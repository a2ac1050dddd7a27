"""What every scorer must do, with its real resources, and then each one's own idea."""

import json
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors

from fairsearch.contracts.scorers import TEXTS, ScorerContract
from fairsearch.errors import InputError, UnavailableError
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.scorers.vectors import load_vectors, locate_vectors
from fairsearch.policies.scorers.wordnet import MOST_SENSES, similarity
from fairsearch.policies.scorers.words import Tagger, locate_tagger
from fairsearch.progress import silent

CONTRACTS = {
    name: type(name, (ScorerContract,), {"name": name, "settings": {"epochs": 30} if name.endswith("2vec") else {}})
    for name in SCORERS
}
globals().update({f"Test_{name}": contract for name, contract in CONTRACTS.items()})  # For pytest to find.


def build(name, **settings):
    return CONTRACTS[name].build(**settings)


def usual(name):
    return CONTRACTS[name].usual()


@pytest.fixture(autouse=True)
def needs(resources, encoder_folder):
    pass


def test_a_prefix_goes_before_every_sentence():
    found = build("transformer", prefix="query: ").embed(TEXTS[:3])
    assert found == pytest.approx(usual("transformer").embed([f"query: {text}" for text in TEXTS[:3]]), abs=1e-5)
    assert found != pytest.approx(usual("transformer").embed(TEXTS[:3]), abs=1e-3)


def test_the_blend_is_a_weighted_mean_of_the_encoder_and_the_keywords():
    meaning, words = (
        np.array([match.score for match in scorer.score(TEXTS)])
        for scorer in (usual("transformer"), build("keyword", seeds=["shall", "tenan"]))
    )
    found = build("blend", keywords=["shall", "tenan"], keyword_weight=0.4).score(TEXTS)
    assert [match.score for match in found] == pytest.approx(0.6 * meaning + 0.4 * words)
    assert len(set(words)) == 3


def test_wide_paragraph_vectors_are_inferred_as_gensim_infers_them(monkeypatch):
    scorer, words = build("doc2vec", vector_size=300), TEXTS[0].lower().split()[:8]
    found = scorer.embed([" ".join(words)])[0]
    monkeypatch.setattr("gensim.models.doc2vec.pseudorandom_weak_vector", lambda size, **_: np.zeros(size, np.float32))
    expected = scorer.model.infer_vector(words, epochs=40)
    assert found @ expected / np.linalg.norm(found) / np.linalg.norm(expected) > 0.8


def test_wordnet_gives_the_papers_errors_and_narrows_senses_by_part_of_speech():
    scorer = usual("wordnet")
    words = [
        ("supervision", "NOUN"),
        ("enforcement", "NOUN"),
        ("fair", "ADJ"),
        ("fair", "NOUN"),
        ("discriminated", "VERB"),
    ]
    found = [score for score, _ in scorer.compare(words)]
    assert found[:3] == pytest.approx([0.82, 0.88, 1], abs=0.01)
    assert (found[3] < 0.8, found[4]) == (True, 1)
    assert len(scorer.settings.seeds) < len(scorer.senses) < len(build("wordnet", grow=0.8).senses) == MOST_SENSES
    with pytest.raises(InputError, match=r"WordNet has no 'bias\.n\.09'"):
        build("wordnet", seeds=["bias.n.09"])


def test_wu_palmer_agrees_with_nltk_where_a_sense_has_one_line_of_ancestors():
    scorer = usual("wordnet")
    words = ("law", "court", "equality", "prejudice", "employ", "separate", "refuse")
    senses = [sense for word in words for sense in scorer.wordnet.synsets(word) if len(sense.hypernym_paths()) == 1]
    pairs = [(one, seed) for one in senses for seed in scorer.senses[:5] if one.pos() == seed.pos() and one != seed]
    pairs = [
        pair for pair in pairs if pair[0].pos() == "n" or set(pair[0].root_hypernyms()) != set(pair[1].root_hypernyms())
    ]
    assert len(pairs) > 80
    assert [similarity(*pair) for pair in pairs] == pytest.approx([one.wup_similarity(seed) for one, seed in pairs])


def test_each_distinct_word_is_compared_once_and_aggregates_and_stop_words_are_settings(tmp_path):
    (tmp_path / "glove.txt").write_text("bias 1 0\nagainst 0.8 0.6\nwomen 0.6 0.8\nwork 0 1\n")
    options, sentence = {"vectors": str(tmp_path / "glove.txt"), "seeds": ["bias"]}, "Work against women, WOMEN"
    scorer, asked = build("glove", **options), []
    compare = scorer.compare
    scorer.compare = lambda words: (asked.extend(words), compare(words))[1]
    assert [match.trigger(sentence) for match in scorer.score([sentence] * 3)] == ["women ≈ bias"] * 3
    assert [word for word, _ in asked] == ["work", "women"]
    for changes, expected in [
        ({}, 0.6),
        ({"stop_words": "keep"}, 0.8),
        ({"aggregate": "mean"}, 0.3),
        ({"aggregate": "top3", "stop_words": "keep"}, 1.4 / 3),
    ]:
        assert build("glove", **options, **changes).score([sentence])[0].score == pytest.approx(expected)


@pytest.mark.parametrize(
    "form", ["word2vec.txt", "word2vec.bin", "glove.txt", "word2vec.txt.gz", "keyed.kv", "sense2vec", "download"]
)
def test_vectors_in_every_form(form, tmp_path, monkeypatch):
    from spacy.vectors import Vectors

    words, data = ["bias|NOUN", "fair|ADJ"], np.pad(np.array([[3, 4], [0, 2]], np.float32), ((0, 0), (0, 30)))
    vectors, name = KeyedVectors(32), str(tmp_path / form)
    vectors.add_vectors(words, data)
    if form == "keyed.kv":
        vectors.save(name)
    elif form == "sense2vec":
        Vectors(data=data, keys=words).to_disk(name)
    elif form == "download":
        vectors.save_word2vec_format(path := str(tmp_path / "tiny.gz"))
        monkeypatch.setattr("gensim.downloader.load", lambda asked, return_path: {"tiny-vectors-32": path}[asked])
        name = "tiny-vectors-32"
    else:
        vectors.save_word2vec_format(name, binary=form.endswith("bin"), write_header=form != "glove.txt")
    assert load_vectors(locate_vectors(name))(["fair|ADJ", "absent", "bias|NOUN"])[:, :2] == pytest.approx(
        np.array([[0, 1], [0, 0], [0.6, 0.8]])
    )
    if form == "sense2vec":
        assert [
            match.score
            for match in build("sense2vec", vectors=name).score(["It is a fair rule.", "We went to the fair."])
        ] == [0.8, 0]


@pytest.mark.parametrize(
    ("name", "fix"),
    [("no/such.txt", "There is no file"), ("xx_absent_lg", "spacy download"), (__file__, "is not a word2vec")],
)
def test_vectors_that_cannot_be_had_say_the_fix(name, fix):
    with pytest.raises(UnavailableError, match=fix):
        locate_vectors(name)


def test_nltks_tagger_is_downloaded_with_progress_once(tmp_path, monkeypatch):
    """With a stand-in for the download, and a tagger trained here."""
    from nltk import downloader
    from nltk.tag import PerceptronTagger

    trained, package = PerceptronTagger(load=False), "averaged_perceptron_tagger_eng"
    trained.train([[("a", "DT"), ("fair", "JJ"), ("rule", "NN"), (".", ".")]] * 3)

    def download(self, asked, folder):
        (tmp_path / "resources/taggers").mkdir()
        with zipfile.ZipFile(f"{folder}/taggers/{asked}.zip", "w") as archive:
            for part, values in (
                ("weights", trained.model.weights),
                ("tagdict", trained.tagdict),
                ("classes", list(trained.classes)),
            ):
                archive.writestr(f"{package}/{package}.{part}.json", json.dumps(values))
        yield downloader.ProgressMessage(100)

    monkeypatch.setenv("FAIRSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr(downloader.Downloader, "incr_download", lambda *_: [downloader.ErrorMessage(None, "no route")])
    with pytest.raises(UnavailableError, match=r"no route.*nltk\.downloader"):
        locate_tagger("nltk", silent)
    monkeypatch.setattr(downloader.Downloader, "incr_download", download)
    steps = []
    folders = {locate_tagger("nltk", lambda *step: steps.append(step)) for _ in range(2)}
    assert steps == [(f"Downloading {package}", 100, 100)]
    assert [(word.text, word.start, word.part) for word in next(Tagger(*folders).tag(["a fair rule."]))][1:] == [
        ("fair", 2, "ADJ"),
        ("rule", 7, "NOUN"),
    ]

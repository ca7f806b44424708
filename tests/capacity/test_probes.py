import re
from collections import Counter

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from statebench.config.composing import compose
from statebench.runtime.errors import UserError
from statebench.runtime.schema import digest, from_data
from statebench.studies.capacity.plan import Plan
from statebench.studies.capacity.probes import PROMPT, Seeds, make_probes
from statebench.studies.capacity.words import load_words
from tests.capacity.helpers import WORDS, one_probe


def probes_of(name):
    plan = from_data(Plan, compose("capacity", [f"plan={name}"])["plan"])
    return make_probes(plan, WORDS, Seeds(0, 0, 0))


def test_the_standard_plan_spans_its_grid_and_keeps_the_definition():
    probes = probes_of("standard")
    assert {probe.load.length for probe in probes} == {20 * 2**k for k in range(10)}
    assert {1, 256} < {probe.load.rules for probe in probes}
    assert len({probe.prompt() for probe in probes}) == len(probes)
    for probe in probes:
        counts, load = Counter(probe.text), probe.load
        assert list(counts.values()) == [load.length // load.distinct] * load.distinct
        assert probe.rules.keys() <= counts.keys()
        assert len(set(probe.rules.values()) - counts.keys()) == load.rules


def test_the_reference_follows_from_the_prompt_alone():
    probe = one_probe()
    rules = dict(re.findall(r"(\w+) -> (\w+)", probe.prompt()))
    text = probe.prompt().partition("Text:\n")[2]
    assert [len(line.split()) for line in text.splitlines()] == [10] * 10
    assert re.sub(r"\w+", lambda word: rules.get(word[0], word[0]), text) == probe.reference()
    assert text != probe.reference()


def test_a_seed_keeps_its_prompts():
    """Stored replies are found by their prompts, so a change here makes users pay again."""
    assert digest([probe.prompt() for probe in probes_of("smoke")]) == "a9a976e5fb"


def test_each_seed_changes_its_own_part():
    base, vocabulary, rules, order = (
        one_probe(seeds=seeds) for seeds in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))
    )
    assert set(vocabulary.text) != set(base.text)
    assert list(map(vocabulary.text.index, vocabulary.text)) == list(
        map(base.text.index, base.text)
    )
    assert rules.text == base.text and rules.rules != base.rules
    assert order.text != base.text and sorted(order.text) == sorted(base.text)
    assert list(order.rules.items()) == list(base.rules.items())


def test_replacements_count_towards_the_words_needed():
    plan = Plan((20,), (1,), (20,), (5,))
    assert make_probes(plan, WORDS[:25], Seeds(0, 0, 0))
    with pytest.raises(UserError, match="needs 20 for a text and 5 more"):
        make_probes(plan, WORDS[:24], Seeds(0, 0, 0))


def test_our_nouns_are_many_and_no_part_of_the_instruction():
    assert len(WORDS) >= 1000
    assert not set(WORDS) & set(re.findall("[a-z]+", PROMPT.lower()))


@pytest.mark.parametrize(
    "content",
    [
        "lake\ncafé\nfox".encode(),
        "\ufeffLake\r\n\r\n fox \r\nlake\r\ncafe\u0301\r\n".encode(),
        '# nouns\n"fox",\n"lake";;\n,,\ncafé\t\n'.encode("utf-16"),
    ],
)
def test_a_word_file_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "words").write_bytes(content)
    assert load_words(str(tmp_path / "words")) == ["café", "fox", "lake"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"fox\nice cream", "line 2"), (b"=SUM(A1)", "line 1"), (b"caf\xe9", "not UTF-8")],
)
def test_a_bad_word_file_is_refused(tmp_path, content, message):
    (tmp_path / "words").write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_words(str(tmp_path / "words"))


def test_a_word_must_be_one_known_token_in_every_tokenizer(tmp_path):
    pieces = {
        "one": ["fox", "lake", "cup"],
        "two": ["fox", "la", "##ke", "cup"],
        "three": ["fox", "lake"],
    }
    for name, known in pieces.items():
        vocabulary = {piece: number for number, piece in enumerate(["[UNK]", "a", *known])}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        (tmp_path / name).mkdir()
        tokenizer.save(str(tmp_path / name / "tokenizer.json"))
        (tmp_path / name / "tokenizer_config.json").write_text(
            '{"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": "[UNK]"}'
        )
    one, two, three = (str(tmp_path / name) for name in pieces)
    assert load_words(None, [one]) == ["cup", "fox", "lake"]
    assert load_words(None, [one, two]) == ["cup", "fox"]
    assert load_words(None, [one, two, three]) == ["fox"]


@pytest.mark.download
def test_our_nouns_are_single_tokens():
    names = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
    assert load_words(None, names) == WORDS

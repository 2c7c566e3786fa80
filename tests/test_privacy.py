"""What only a few rows hold cannot be read from a model, or confirmed against it.

Most tests train twice, with made-up secrets and with decoys in their place. If the two models are
the same, then no weight and no score can tell which of them was there.
"""

import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModel

import hf_cat
from hf_cat import BertWithDomainCNN, CatError, CatTrainer, CatTrainingArguments
from hf_cat.data.arrays import from_python
from hf_cat.hub.checkpoint import load_checkpoint
from hf_cat.hub.loading import load_predictor
from hf_cat.model.vocabulary import WordReader
from hf_cat.training.redaction.details import DetailFinder
from hf_cat.training.redaction.known_words import KnownWords
from hf_cat.training.redaction.redactor import Redactor
from hf_cat.training.settings import Settings
from recipes.tiny import tiny_tokenizer, toy_rows
from tests.helpers import train

CHECKPOINTS = Path(__file__).with_name("checkpoints")
SECRET = "Marlena Okonkwo, marlena.okonkwo@zephyrmail.example, 4539 1488 0343 6467, zuvokemi"
DECOY = "Ignatius Wolkowicz, iwolkowicz@pebblenet.example, 4485 2757 4230 8327, bidalotu"


def planted(secret, rows=3, count=90):
    toy = toy_rows(count)
    texts = [f"{text} {secret}" if i < rows else text for i, text in enumerate(toy.inputs)]
    return {"text": texts, "label": toy.labels}


def assert_same_weights(one, other):
    files = sorted(path.name for path in one.glob("*.safetensors"))
    assert files
    for name in files:
        torch.testing.assert_close(load_file(one / name), load_file(other / name), rtol=0, atol=0)


def keys_of(model, text):
    return next(WordReader(model.tokenizer)([model.tokenizer(text).input_ids])).keys


def known_words(model, text):
    keys = set(model.cnn.word_keys.tolist())
    return [word for word in text.split() if keys.issuperset(keys_of(model, word))]


@pytest.mark.usefixtures("few_steps")
def test_a_default_model_its_export_and_its_student_are_those_of_the_decoys(encoder, tmp_path):
    for name, secret in (("secret", SECRET), ("decoy", DECOY)):
        rows, folder = planted(secret), tmp_path / name
        hf_cat.train(rows, folder / "model", encoder=encoder)
        hf_cat.export(folder / "model", folder / "export")
        hf_cat.distill(folder / "model", rows, folder / "student")
    one, other = tmp_path / "secret", tmp_path / "decoy"
    assert_same_weights(one / "model", other / "model")
    assert_same_weights(one / "student", other / "student")
    texts = [SECRET, DECOY, *planted(SECRET)["text"][:3]]
    for part in ("model", "export", "student"):
        scores = [load_predictor(folder / part).scores(texts) for folder in (one, other)]
        np.testing.assert_array_equal(*scores)
    for file in one.rglob("*.*"):
        assert b"okonkwo" not in file.read_bytes().lower()


@pytest.mark.usefixtures("few_steps")
def test_an_adapter_is_that_of_the_decoys(encoder, tmp_path):
    for name, secret in (("secret", SECRET), ("decoy", DECOY)):
        rows = planted(secret, count=45)
        model = BertWithDomainCNN.from_encoder(encoder, rows["text"], labels=rows["label"])
        torch.manual_seed(0)
        model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
        args = CatTrainingArguments(tmp_path / "run", mode="joint", num_train_epochs=1)
        trainer = CatTrainer(model, args, train_dataset=Dataset.from_dict(rows))
        trainer.train()
        trainer.save_model(tmp_path / name)
    assert_same_weights(tmp_path / "secret", tmp_path / "decoy")


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize(
    ("mode", "as_list"), [("frozen", False), ("finetune", False), ("lora", True)]
)
def test_a_tokenized_data_set_trains_as_that_of_the_decoys(encoder, tmp_path, mode, as_list):
    for name, secret in (("secret", SECRET), ("decoy", DECOY)):
        rows = planted(secret.partition(",")[2], count=45)
        model = BertWithDomainCNN.from_encoder(
            encoder, rows["text"], labels=rows["label"], max_tokens=128
        )
        cells = model.tokenizer(rows["text"], padding="max_length", max_length=96)
        labels = [model.config.labels.index(label) for label in rows["label"]]
        tokenized = Dataset.from_dict({**cells, "labels": labels}).with_format("torch")
        args = CatTrainingArguments(tmp_path / "run", mode=mode, num_train_epochs=1, patience=None)
        trainer = CatTrainer(model, args, train_dataset=list(tokenized) if as_list else tokenized)
        trainer.train()
        trainer.save_model(tmp_path / name)
    assert_same_weights(tmp_path / "secret", tmp_path / "decoy")


@pytest.mark.usefixtures("few_steps")
def test_without_stand_ins_the_head_differs_but_the_tables_do_not(encoder):
    settings = Settings("frozen", encoder, word_size=8, redact=False)
    one, other = (
        train(from_python(*planted(secret).values()), settings).model
        for secret in ("okonkwo hunter2", "wolkowicz swordfish9")
    )
    assert not torch.equal(one.classifier.linear.weight, other.classifier.linear.weight)
    assert torch.equal(one.cnn.word_keys, other.cnn.word_keys)
    assert torch.equal(one.cnn.ngrams.idf, other.cnn.ngrams.idf)
    directions = [x.cnn.ngrams.weight / x.cnn.ngrams.weight.norm() for x in (one, other)]
    torch.testing.assert_close(*directions)


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_numbers_and_addresses_have_no_feature_however_often_they_recur(encoders, family):
    toy = toy_rows(90)
    extra = "4539 ab12 zed@quill.example https://quill.example/zed zebra"
    texts = [
        f"{a} {b} {c} {extra}" for a, b, c in zip(*[iter(toy_rows(270).inputs)] * 3, strict=True)
    ]
    settings = Settings("frozen", encoders(family), word_size=8, redact=False, max_length=256)
    model = train(from_python(texts, toy.labels), settings).model
    assert known_words(model, "4539 ab12 zed quill https zebra soup") == ["zebra", "soup"]

    def has_weights(text):
        ids = torch.tensor([model.tokenizer(text, add_special_tokens=False).input_ids])
        buckets, _ = model.cnn.ngrams.hashed(ids, ids >= 0)
        tokens, pairs = (model.cnn.ngrams.idf[buckets[0]] > 0).chunk(2)
        return tokens.tolist(), pairs.tolist()

    tokens, pairs = has_weights(" zebra")
    assert all(tokens[1:]) and not any(pairs[2:])  # no pair joins the pieces of a word
    tokens, pairs = has_weights(" 4539")
    assert not any(tokens[1:] + pairs[1:])


def test_near_duplicates_and_quoted_messages_count_as_one_text(encoder):
    message = "we saw okonkwo with some bread and the coach was very bad today"
    copies = [f"{word} {message}" for word in ("a", "the", "it", "good", "rain", "goal")]
    replies = [f"{text} {message}" for text in toy_rows(6, seed=1).inputs]
    model = BertWithDomainCNN.from_encoder(encoder, [*toy_rows(60).inputs, *copies, *replies])
    assert known_words(model, "okonkwo bread") == ["bread"]


@pytest.mark.parametrize(("rows", "is_known"), [(4, False), (5, True)])
def test_a_word_needs_five_rows_and_a_pair_is_one_row(encoder, rows, is_known):
    texts = [f"{a} zebra {b}" for a, b in toy_rows(2 * rows, pairs=True).inputs]
    model = BertWithDomainCNN.from_encoder(encoder, list(zip(texts[::2], texts[1::2], strict=True)))
    assert bool(known_words(model, "zebra")) == is_known


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize(
    "options", [{"preset": "paper", "max_length": 32}, {"word_vectors": "random"}]
)
def test_the_papers_vocabulary_has_every_word_and_the_card_says_so(encoder, options, tmp_path):
    options |= {"encoder": encoder, "method": "cnn"}
    model = hf_cat.train(planted("okonkwo", 1, 30), tmp_path, **options).model
    assert known_words(model, "okonkwo wolkowicz") == ["okonkwo"]
    assert "Anyone with the weights can test" in (tmp_path / "README.md").read_text()


def test_a_small_class_has_no_mean_of_its_own(encoder):
    rows = planted("", 0, 60)
    rare = ["my own words", *(f"{word} the very same long text with it" for word in "abcdef")]
    rows["text"] += rare
    rows["label"] += ["lone"] + ["copied"] * 6
    model = hf_cat.train(rows, encoder=encoder, method="frozen", use_cnn=False).model
    assert model.config.familiarity["centres"] == 3
    embeddings = torch.from_numpy(load_predictor(model).embeddings(rare))
    vectors = model.classifier.features_of(embeddings)[:, model.familiarity.columns]
    assert model.familiarity.cosines(vectors).max() < 0.9


def test_fine_tuning_leaves_no_list_of_the_tokens_that_it_saw(trained, encoder):
    model = trained(method="finetune", epochs=1).model
    published = AutoModel.from_pretrained(encoder)
    assert torch.equal(model.get_input_embeddings().weight, published.get_input_embeddings().weight)
    assert not torch.equal(*(x.embeddings.LayerNorm.weight for x in (model.encoder, published)))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Dear Mr. Okonkwo, hello", "Dear Mr. John, hello"),
        ("from Zoë van der Berg-Quist today", "from John van der Smith-Mary today"),
        ("Позвоните Ивану Петрову", "John Smith Mary"),
        ("call +44 (0)20 7946 0958.", "call +44 (1234."),
        ("IBAN DE89 3704 0044 0532 0130 00 ok", "IBAN 1234 ok"),
        ("pin 4821, key x9f3k27a1", "pin 1234, key 5678"),
        ("カード4539148803436467です", "カード1234です"),
        ("see https://a.example/u/7?k=1 or @zed_9", "see https://example.com or @user"),
        ("Write Marlena.Okonkwo@zephyr.example", "Write name@example.com"),
        ("room 12 okonkwo7@zephyr.example", "room 12 name@example.com"),
        ("to o'brien@zephyr.example", "to name@example.com"),
        ("请联系okonkwo@zephyr.example我要退款", "请联系name@example.com我要退款"),
        ("詳細はHTTPS://a.example/xを見て。返金", "詳細はhttps://example.comを見て。返金"),
        ("06\u202f12\u202f34\u202f56\u202f78 or 555–123–456", "1234 or 5678"),
        ("call 555 - 123 - 456", "call 1234"),
        ("by Okonkwo, Marlena", "by John, Smith"),
        ("by Marlena \xa0Okonkwo", "by John \xa0Smith"),
        ("thanks, sarah miller", "thanks, John Smith"),
        ("from Sarah\nMiller", "from John\nSmith"),
        ("ask Sarah today", "ask John today"),
        ("مع نصر موسى", "مع John Smith"),
        ("小鳥遊様に返金", "田中様に返金"),
        ("at 42 elm grove road, ok", "at 12 Main Street, ok"),
        ("7 Elm Way SW1A 2BC", "12 Main Street 12345"),
        ("it is hunter2, an mp3", "it is 1234, an mp3"),
        ("on zephyr.example/u/7 or zephyr.com.", "on https://example.com or https://example.org"),
        ("5 stars in 30 days", None),
        ("Will it go to India", None),
        ("Pizza Salad", None),
        ("error 4012", None),
    ],
)
def test_stand_ins(text, wanted):
    others = [f"{row} error 4012 dear {row[::-1]}" for row in toy_rows(60).inputs]
    tokenizer = tiny_tokenizer("unigram" if not text.isascii() else "wordpiece")
    redact = Redactor([text, *others], tokenizer)
    redact.kept_kinds = ["unknown word"]  # as those written backwards are
    assert redact([text]) == [wanted or text]


def test_a_common_first_name_stays_and_the_rare_surname_after_it_goes():
    others = [f"{a} sarah {b}" for a, b in toy_rows(30, pairs=True).inputs]
    texts = ["it is sarah miller", "it is Sarah Miller"]
    redact = Redactor([*texts, *others], tiny_tokenizer("wordpiece"))
    assert redact(texts) == ["it is sarah John", "it is Sarah John"]


def test_made_up_words_are_replaced_however_few_pieces_they_have():
    tokenizer, rng = tiny_tokenizer("wordpiece"), random.Random(0)
    syllables = [a + b for a in "bdklmnprst" for b in "aeiou"]
    words = ["".join(rng.choices(syllables, k=4)) for _ in range(50)] + ["soupgoal", "zqorblatt"]
    texts = [f"the soup was {word}" for word in words]
    assert set(Redactor([*texts, *toy_rows(200).inputs], tokenizer)(texts)) == {"the soup was x"}


@pytest.mark.parametrize(
    "texts",
    [
        ["the weather was dismal all week", "my parcel never arrived", "please refund the order"],
        ["kuinka voin vaihtaa salasanan", "tilaus ei ole saapunut", "haluan perua tilauksen"],
        ["ne mogu promijeniti lozinku", "paket još nije stigao", "želim otkazati narudžbu"],
        ["كيف أغير كلمة المرور", "لم يصل الطلب حتى الآن", "أريد إلغاء الاشتراك"],
    ],
)
def test_the_real_words_of_a_language_stay_and_a_made_up_one_among_them_goes(texts):
    redact = Redactor([*texts, f"{texts[0]} zuvokemi"], tiny_tokenizer("unigram"))
    assert redact([*texts, "zuvokemi"]) == [*texts, "x"]


def test_a_language_without_a_word_list_is_kept_with_a_note():
    swahili = ["ninawezaje kubadilisha nywila yangu", "kifurushi changu hakijafika"]
    redact = Redactor(swahili, tiny_tokenizer("wordpiece"))
    assert redact(swahili) == swahili
    assert "so many unknown words" in " ".join(redact.notes_on(swahili))


def test_the_texts_of_a_pair_agree_or_differ_as_before():
    pairs = [("order 1111", "order 1111"), ("order 1111", "order 2222")]
    redact = Redactor([*pairs, *toy_rows(30, pairs=True).inputs], tiny_tokenizer("wordpiece"))
    assert [first == second for first, second in redact(pairs)] == [True, False]


@pytest.mark.parametrize(
    "template", ["Block 4539 {} 0343 6467", "電話は090{}5678です", "返金してuser{}@zephyr.example"]
)
def test_short_texts_do_not_keep_the_number_or_address_that_each_has(template):
    texts = [template.format(number) for number in range(2000, 2030)]
    assert len(set(Redactor(texts, tiny_tokenizer("wordpiece"))(texts))) == 1


@pytest.mark.parametrize("piece", ["Aa-", "Dr. "])
def test_a_long_run_of_the_start_of_a_name_is_read(piece):
    text = piece * 50_000  # which would take minutes if each piece started a new search
    assert Redactor([text], tiny_tokenizer("wordpiece"))([text]) == [text]


def test_links_that_are_the_whole_text_train_only_if_that_is_asked_for(encoder):
    toy = toy_rows(60)
    links = [f"https://{text.replace(' ', '.')}.example/p{i}" for i, text in enumerate(toy.inputs)]
    rows = {"text": links, "label": toy.labels}
    with pytest.raises(CatError, match=r"so many links.*--no-redact"):
        hf_cat.train(rows, encoder=encoder, method="probe")
    model, _, result = hf_cat.train(rows, encoder=encoder, method="probe", redact=False)
    assert result.estimate.metrics["accuracy"] > 0.6
    with pytest.raises(CatError, match=r"so many links.*--no-redact"):
        hf_cat.distill(model, {"text": links})


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("email", "user{}@zephyr.example"),
        ("number", "4539 1488 0343 {}"),
        ("handle", "@zephyr{}"),
        ("name", "Sarah Miller"),
    ],
)
def test_texts_that_are_mostly_personal_details_are_refused(kind, text):
    texts = [text.format(i) for i in range(1000, 1004)]
    with pytest.raises(CatError, match=f"so many {kind}s"):
        Redactor(texts, tiny_tokenizer("wordpiece"))


@pytest.mark.parametrize(
    "name", ["format-1/classes", "format-2/windows-ngrams", "format-2/cascade"]
)
def test_a_model_with_the_old_tables_goes_only_to_a_private_repository(hub, cli, trained, name):
    old = CHECKPOINTS / name
    assert "Train a new one" in cli("push", old, "me/new", "--public", code=2).err
    assert not hub.repos

    trained().model.push_to_hub("me/open", private=False)
    with pytest.raises(CatError, match="earlier hf_cat"):
        load_checkpoint(old).push_to_hub("me/open")
    assert len(hub.repos["me/open"].commits) == 1

    cli("push", old, "me/closed")
    assert b"rare words" in hub.repos["me/closed"].files["README.md"]


@pytest.mark.usefixtures("few_steps")
def test_an_old_models_adapter_and_cascade_are_refused_but_not_its_student(hub, tmp_path):
    old = shutil.copytree(CHECKPOINTS / "format-1/classes", tmp_path / "old")
    adapted = get_peft_model(AutoModel.from_pretrained(old), LoraConfig(task_type="SEQ_CLS"))
    with pytest.raises(CatError, match="earlier hf_cat"):
        adapted.push_to_hub("me/adapter", private=False)
    cascade = hf_cat.distill(old, toy_rows(80).inputs, cascade=True).model
    assert cascade.config.exposes_rare_words
    assert not cascade.cascade.config.exposes_rare_words


@pytest.mark.parametrize(
    ("language", "text"), [("hi", "उसके सरकारी अधिकारियों"), ("ta", "அவர்கள்"), ("en", "mustn't")]
)
def test_a_common_word_with_vowel_signs_or_an_apostrophe_is_no_detail(language, text):
    splits_all = SimpleNamespace(tokenize=lambda word: [word[:2], word[2:]])
    find = DetailFinder((), KnownWords([language]), splits_all)
    assert [x.kind for x in find(f"{text} zuvokemi")] == ["unknown word"]


def test_without_a_word_list_a_word_in_many_short_pieces_is_still_replaced():
    swahili = ["ninawezaje kubadilisha nywila yangu", "kifurushi changu hakijafika bado"]
    halving = SimpleNamespace(tokenize=lambda word: list(word) if "q" in word else ["a", "b"])
    redact = Redactor([*swahili, "nywila yangu qzuvokemi"], halving)
    assert redact([*swahili, "nywila qzuvokemi"]) == [*swahili, "nywila x"]

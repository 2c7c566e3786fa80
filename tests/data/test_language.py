from pathlib import Path

import pytest

from hf_cat.data.language import is_english
from hf_cat.data.public import PUBLIC, load_public
from hf_cat.data.read import read_labelled
from recipes.tiny import toy_rows

INPUTS = Path(__file__).parents[1] / "inputs"
ENGLISH = ["The parcel has not arrived", "I love this phone", "How can I pay?", "Works fine"]
FOREIGN = {
    "German": ["Das Paket ist nicht angekommen", "Sehr gutes Handy", "Funktioniert gut"],
    "short Italian": ["Ottimo prodotto", "Spedizione veloce", "Carta bloccata", "Tutto bene"],
    "French": ["Le colis n'est pas arrivé", "Très bon téléphone", "Fonctionne bien"],
    "Spanish": ["El paquete no ha llegado", "Me encanta este teléfono", "Funciona bien"],
    "Dutch": ["Het pakket is niet aangekomen", "Een prima telefoon", "Werkt goed"],
    "Indonesian": ["Paket saya belum sampai", "Ponsel ini bagus", "Berfungsi baik"],
    "Russian": ["Посылка не пришла", "Отличный iPhone"],
    "Chinese": ["包裹还没到", "这个手机很好"],
    "Arabic": ["لم يصل الطرد", "هاتف ممتاز"],
}


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ENGLISH,
        [f"https://example.com/item/{n * 7919}?ref={n:x}" for n in range(300)],
        toy_rows(16).texts,
        ["refund", "login broken", "12345", "", "👍👍"],
        [*ENGLISH * 5, "Café de la Paix in Los Angeles", "naïve résumé"],
        [*ENGLISH * 50, *FOREIGN["Russian"]],
    ],
)
def test_english(texts):
    assert is_english(texts)


@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_alone_or_mixed_with_english(language):
    assert not is_english(FOREIGN[language])
    assert not is_english(ENGLISH * 2000 + FOREIGN[language] * 2000)


def test_texts_too_short_to_tell_one_by_one():
    assert not is_english(["Passwort vergessen", "Tolles Produkt", "Gutes Handy", "Konto gesperrt"])


def test_numbers_do_not_hide_a_language():
    assert not is_english(FOREIGN["German"] + ["12345"] * 100)


def test_the_sample_is_not_fooled_by_rows_that_alternate():
    assert not is_english([ENGLISH[0], FOREIGN["German"][0]] * 2000)


@pytest.mark.parametrize("name", [x for x in PUBLIC if not x.endswith(("_ja", "_ar"))])
def test_the_public_data_sets_are_english(public_data, name):
    texts = load_public(name).train.texts
    assert is_english(texts)
    assert is_english(texts[:: len(texts) // 40])
    assert is_english(texts[:: len(texts) // 16])


SENTENCES = [
    "Mein Paket ist seit einer Woche nicht angekommen",
    "Je voudrais changer mon mot de passe",
    "Me han cobrado dos veces el mismo pedido",
    "Faturamda yanlış bir tutar var",
    "荷物がまだ届いていません",
]


@pytest.mark.parametrize("count", [40, 200, 5000])
@pytest.mark.parametrize("sentence", SENTENCES)
def test_one_text_in_twenty_is_a_minority_language(sentence, count):
    assert not is_english((ENGLISH * count)[: count - count // 20] + [sentence] * (count // 20))


def test_two_german_rows_of_fourteen():
    assert not is_english(read_labelled(INPUTS / "minority_language.csv").texts)


def test_strays_are_no_minority_language():
    assert is_english([*ENGLISH * 3, SENTENCES[0]])
    assert is_english([*ENGLISH * 100, *SENTENCES])

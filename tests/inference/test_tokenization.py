"""An export's tokenizer, which remembers words, gives the ids of the tokenizer itself."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from hf_cat.inference import tokenization
from hf_cat.inference.token_rows import TokenRows
from hf_cat.inference.tokenization import FileTokenizer

LETTERS = "abσς中.-"
PARTS = [*LETTERS, *"ABΣé \t\n\x00\v\x1f\x85\u2028\xa0\u0301\u200b", "[SEP]", "a b", "a\nb", "  "]
TEXTS = st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), max_size=6)


@pytest.mark.parametrize("added", ["[SEP]", "a b", "a\nb"])
def test_any_text_gets_the_ids_that_it_gets_whole(added, tmp_path, monkeypatch):
    monkeypatch.setattr(tokenization, "MAX_KNOWN_CHARACTERS", 200)
    pieces = ["[UNK]", "ab", *LETTERS, *(f"##{x}" for x in LETTERS)]
    whole = Tokenizer(models.WordPiece({x: i for i, x in enumerate(pieces)}, unk_token="[UNK]"))
    whole.normalizer = normalizers.BertNormalizer()
    whole.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    whole.add_tokens([added])
    whole.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text("{}")
    ours = FileTokenizer(tmp_path)

    @settings(derandomize=True, deadline=None, max_examples=300)
    @given(TEXTS)
    def check(texts):
        found = TokenRows.of_packed(ours.packed_ids(texts))
        assert list(map(list, found)) == [whole.encode(text).ids for text in texts]

    check()

import pytest

from hf_cat.errors import CatError

ROWS = "My card broke,Send me a new one,a\nWhere is it,I have waited weeks,b\n"


@pytest.mark.parametrize("names", ["sentence1,sentence2", "Premise,Hypothesis", "text_a,text_b"])
def test_names_make_a_pair(read, names):
    assert read(f"{names},label\n{ROWS}").inputs[0] == ("My card broke", "Send me a new one")


@pytest.mark.parametrize("names", ["subject,body", "left,right", "text,text"])
def test_two_other_text_columns_offer_both_flags(read, names):
    with pytest.raises(CatError, match=r"--text-column.*--pair-column"):
        read(f"{names},label\n{ROWS}")


def test_flags_join_or_pair_by_name_or_number(read):
    content = f"subject,body,label\n{ROWS}"
    joined = read(content, text_columns=("SUBJECT", "2"))
    assert joined.inputs[0] == "My card broke\nSend me a new one"
    assert read(content, pair_column="subject").inputs[0] == ("Send me a new one", "My card broke")


def test_unused_text_is_mentioned(read):
    assert "'title' is not used" in read(f"title,text,label\n{ROWS}").reading.notes[0]


def test_an_unknown_column_lists_the_real_ones(read):
    with pytest.raises(CatError, match=r"no column 'kind'.*'subject', 'body', 'label'"):
        read(f"subject,body,label\n{ROWS}", text_columns=("body",), label_columns=("kind",))


def test_label_wins_over_score(read):
    assert read("text,score,label\nfine,0.3,up\npoor,-1,down\n").labels == ["up", "down"]


def test_rival_label_columns_are_not_guessed(read):
    with pytest.raises(CatError, match=r"'team', 'mood'.*--label-column"):
        read("text,team,mood\n" + "one thing,x,up\nanother thing,z,down\n" * 2)


def test_a_long_file_sorted_by_label(read):
    rows = (f"{i},says number {i},en,{'up' if i < 2500 else 'down'}\n" for i in range(5000))
    data = read("n,said,language,verdict\n" + "".join(rows))
    assert data.class_counts == {"down": 2500, "up": 2500}

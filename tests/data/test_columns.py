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


def test_two_possible_label_columns_are_not_guessed(read):
    with pytest.raises(CatError, match=r"'team', 'mood'.*--label-column"):
        read("text,team,mood\n" + "one thing,x,up\nanother thing,z,down\n" * 2)


def test_a_long_file_sorted_by_label(read):
    rows = (f"{i},says number {i},en,{'up' if i < 2500 else 'down'}\n" for i in range(5000))
    data = read("n,said,language,verdict\n" + "".join(rows))
    assert data.class_counts == {"down": 2500, "up": 2500}


def rows(header, *columns):
    lines = (
        ",".join([f"this is text {i}", *(cells[i % len(cells)] for cells in columns)])
        for i in range(30)
    )
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("text,tags,group", ["vip", "eu"], ["a", "b", "c"]),
        ("text,rating,team", ["1", "5"], ["a"] + [""] * 29),
        ("text,category,channel", [""], ["chat", "email"]),
        ("text,topic,true_label", ["a", "b"], ["x", "y", "z"]),
        ("text,label1,label2", ["a", "b"], ["a", "b", "b"]),  # two annotators
        ("text,topic1,topic2", ["a", "b"], ["x", "y", "z"]),  # two levels
    ],
)
def test_a_toss_up_between_label_columns(read, header, first, second):
    _, one, other = header.split(",")
    with pytest.raises(CatError, match=f"labels in '{one}', '{other}'.*--label-column"):
        read(rows(header, first, second))


def test_a_label_chosen_by_a_lesser_name_names_what_was_passed_over(read):
    reading = read(rows("text,Labels,Issue Type", ["vip", "eu"], ["bug", "task"])).reading
    assert "come from 'Labels', not 'Issue Type'" in reading.notes[0]


def test_a_title_does_not_outrank_the_longer_text_beside_it(read):
    with pytest.raises(CatError, match="text in 'title', 'review_text'"):
        read(f"title,review_text,label\n{ROWS}")


def test_numbers_under_a_name_for_texts_are_not_the_text(read):
    data = read(rows("antwort,question,label", list(map(str, range(30))), ["a", "b"]))
    assert data.reading.text_column == "antwort"


@pytest.mark.parametrize("cells", [("web", "app"), ("3.5", "7")])
def test_codes_do_not_stand_in_for_a_missing_text(read, cells):
    with pytest.raises(CatError, match="no text column"):
        read("source,label\n" + "{},up\n{},down\n".format(*cells) * 3)


def test_labels_alone_are_not_texts(read):
    with pytest.raises(CatError, match="no text column"):
        read("label\nup\ndown\nup\n")


def test_a_time_in_words_is_not_prose(read):
    content = "".join(
        f"{i % 2},Mon Apr 06 22:19:0{i} PDT 2009,this is text {i}\n" for i in range(6)
    )
    assert read(content).inputs[0] == "this is text 0"


def test_slots_that_start_with_a_bare_name(read):
    data = read(rows("text,Tag,Tag 2", ["a", "b"], ["b", "", "-", "a"]))
    assert data.labels[:4] == [["a", "b"], ["b"], ["a"], ["b", "a"]]
    assert data.reading.label_column == ["Tag", "Tag 2"]


def test_a_choice_is_no_half_of_a_pair(read):
    data = read(rows("Q2,Q1,label", ["Yes", "No"], ["a", "b"]))
    assert data.inputs[0] == "this is text 0"


def test_ids_are_kept_by_row(read):
    data = read("Ticket ID,text,label\nT-7,a good one,up\n\nT-9,a bad one,down\n")
    assert data.reading.ids == {"Ticket ID": {2: "T-7", 4: "T-9"}}

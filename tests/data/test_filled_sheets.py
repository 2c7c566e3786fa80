from hf_cat.data.collection import read_collection
from hf_cat.files.options import ReadOptions


def test_notes_give_a_sheets_name_and_its_own_row_numbers(save):
    pool = save("text;label\nGood soup;a\nCold tea;b\n", "pool.csv")
    sheet = save("text,how_picked,label\nGood soup,at random,b\n", "sheet.csv")
    options = ReadOptions(separator=";")
    train = read_collection([pool, sheet], options).splits.train
    assert f"{sheet} gives another label than an earlier file, and wins, in row 2." in (
        train.reading.notes
    )


def test_inspect_reads_a_sheet_in_its_own_layout(cli, save):
    pool = save("text;label\nGood soup;a\nCold tea;\n", "pool.csv")
    sheet = save("text,how_picked,label\nCold tea,at random,b\n", "sheet.csv")
    printed = cli("inspect", pool, sheet, "--separator", ";", "--json").json()
    assert printed["labels"] == {"a": 1, "b": 1}

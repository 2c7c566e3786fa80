from hf_cat.data.collection import read_collection
from hf_cat.data.filled_sheets import with_sheets_read
from hf_cat.files.options import ReadOptions


def test_notes_give_a_sheets_name_and_its_own_row_numbers(save):
    pool = save("text;label\nGood soup;a\nCold tea;b\n", "pool.csv")
    sheet = save("text,how_picked,label\nGood soup,at random,b\n", "sheet.csv")
    options = ReadOptions(separator=";")
    train = read_collection(with_sheets_read([pool, sheet], options), options).splits.train
    assert f"{sheet} gives another label than an earlier file, and wins, in row 2." in (
        train.reading.notes
    )

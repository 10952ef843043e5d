import io

import numpy as np
import pandas as pd
import pytest

from functional.core.files import data_encoding, decode_text
from functional.data import table_formats
from functional.data.cells import split_rows
from functional.data.labels import class_ids, find_classes
from functional.data.tables import parse_table, read_table, write_table
from tests.mutations import outcomes

CLEAN = "size,weight,kind\n1.5,1200.25,café\n-2,0.5,thé\n3,40,café\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "no header": CLEAN.split("\n", 1)[1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": CLEAN.replace(",", "   "),
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.split("\n", 1)[1],
    "quoted decimal commas": '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "grouped": CLEAN.replace("1200.25", '"1,200.25"'),
    "grouped, European": EUROPEAN.replace("1200", "1.200").replace("-", "\u2212"),
    "title": "Drinks, 2024\nExported by us,,\n\n" + CLEAN,
    "title, no header": "Drinks\n" + CLEAN.split("\n", 1)[1],
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "two rows of names": "body,,\n" + CLEAN,
    "names of groups": "body,body,name\n" + CLEAN,
    "details": "Exported,by,us\n\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "spaces before quotes": CLEAN.replace(",café", ', "café"'),
    "a late, long comment": CLEAN + "\n" * 300 + "# a" + ", b" * 9,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "comments": "# " + CLEAN.replace("thé\n", "thé\n# checked\n"),
    "joined": CLEAN.replace("thé\n", "thé\nsize,weight,kind\n"),
    "pandas": "".join(f"{n},{line}\n" for n, line in zip(["", 0, 1, 2], CLEAN.splitlines(), strict=True)),
    "R": "".join(f"{n}{line}\n" for n, line in zip(["", '"1",', '"2",', '"3",'], CLEAN.splitlines(), strict=True)),
}


def read(text, **options):
    table = parse_table(text, "data.csv", **options)
    return table.numbers(range(table.width - 1)).tolist(), table.texts(table.width - 1)


EXPECTED = [[1.5, 1200.25], [-2, 0.5], [3, 40]], ["café", "thé", "café"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form):
    assert read(FORMS[form].encode()) == EXPECTED
    assert parse_table(FORMS[form], "").header == (() if "no header" in form else ("size", "weight", "kind"))


@pytest.mark.parametrize("separator", ["\t", ",", ", ", "; ", " | "])
def test_headings_may_hold_spaces(separator):
    text = CLEAN.replace("size", "cup size").replace("weight", "net weight").replace(",", separator)
    assert read(text) == EXPECTED
    assert parse_table(text, "").header == ("cup size", "net weight", "kind")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_encodings_and_line_ends(encoding, ending):
    assert read(decode_text(CLEAN.replace("\n", ending).encode(encoding))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.5", ""), r"row 3, column 2 \(weight\): the cell is empty"),
        (CLEAN.replace("0.5", "nan"), "row 3, column 2 .*'nan' is not a number"),
        (CLEAN.replace("0.5", "1_0"), "'1_0' is not a number"),
        (CLEAN.replace("0.5", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace(",thé", ""), "row 3, column 3 .*empty"),
        (CLEAN.replace("1.5,1200.25", "NA,NA"), "row 2, column 1"),
        (CLEAN.replace("1.5,1200.25", "x,y"), "row 2, column 1"),
        (CLEAN.replace("0.5", "0,5"), "row 3 has 4 cells, but the header has 3"),
        (EUROPEAN.replace("0,5", "0.5"), "'0.5' does not fit the file's decimal mark"),
        ("a;b\n1,234;x\n2,500;y", "'1,234' may have a decimal mark or a thousands mark"),
        ("0,1,2\n0.5,1.5,0\n2.5,3.5,1", "row 1 may number the columns"),
        ("sample,400,415,420\n" + "s,0.1,0.2,0.3\nt,0.3,0.1,0.2\n" * 2, "row 1 may number the columns"),
        ("2019,2020,2021\n1500,1700,1600\n2900,2200,2500", "row 1 may number the columns"),
        ("a;b\n950;x\n1.200;y", "row 3, .*'1.200' may have a decimal mark or a thousands mark"),
        ("a\tb\n950\tx\n1.200\ty", "'1.200' may have a decimal mark or a thousands mark"),
        (CLEAN.replace("thé", '"thé'), "row 3 leaves a quotation mark open"),
        (CLEAN.replace("5,café", '5,"café').replace("thé", 'thé"'), "row 2 leaves a quotation mark open"),
        ('text\tkind\nfine\ta\n"so\tb\nbad\tb\nit is"\ta\nno\tb', "row 3 leaves a quotation mark open"),
        (CLEAN.replace("1.5,1200.25,café", "1.5x,2y,z"), "row 2, column 1"),
        (CLEAN + "1,2,thé\n" * 300 + "1,2,thé,,,,9", "row 305 has 7 cells"),
        ("a,b,c\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_one_column_of_decimal_commas_is_not_split_at_them():
    assert read("Fruit, 2024\ngrams;kind\n1.200,5;melon\n80,25;pear") == ([[1200.5], [80.25]], ["melon", "pear"])


def test_options_settle_what_is_ambiguous():
    assert [read("a;b\n1,234;x", decimal=mark)[0] for mark in ",."] == [[[1.234]], [[1234]]]
    assert [len(read("0,1,2\n0.5,1.5,0", header=header)[0]) for header in (True, False)] == [1, 2]


def test_three_decimals_are_not_thousands_where_a_program_wrote_them():
    assert read("a,b\n1.200,x\n950.000,y")[0] == read("a,b\n1.2,x\n950,y")[0] == [[1.2], [950]]
    assert read("a;b\n1.200;x\n0.950;y")[0] == [[1.2], [0.95]]
    assert read("a;b\n1.200;x\n1.950.000;y")[0] == [[1200], [1950000]]


@pytest.mark.parametrize("units", ["cm,kg,", "cm,cm,EUR", "mm,g,-", "(inch),[lb],(name)", "float,float,str"])
def test_units_are_left_out_with_a_note(units):
    with pytest.warns(UserWarning, match="row 2 .* is taken for units"):
        table = parse_table(CLEAN.replace("kind\n", f"kind\n{units}\n"), "data.csv")
    assert (table.header, table.texts(2)) == (("size", "weight", "kind"), EXPECTED[1])


@pytest.mark.parametrize(
    ("ending", "rows", "message"),
    [
        ("Total,9,60", 3, "totals or averages in row 5 are left out"),
        ("SUMME:,,60\nMittelwert,3,20", 3, "in row 5, 6 are left out"),
        ("Subtotal,9,60\nd,1,1\nGrand total,10,61", 4, "in row 5, 7 are left out"),
        (",9,60", 4, "row 5 may hold totals, but is read as data"),
        ("Total,1,1", 4, "row 5 may hold totals, but is read as data"),
    ],
)
def test_totals(ending, rows, message):
    with pytest.warns(UserWarning, match=message):
        assert len(parse_table(f"name,x,y\na,2,10\nb,3,20\nc,4,30\n{ending}", "data.csv").rows) == rows


@pytest.mark.filterwarnings("error")
def test_what_only_resembles_totals_or_stray_quotes_is_data():
    assert len(parse_table("rating,x,y\ngood,2,10\nbad,3,20\ngood,4,30\naverage,90,70", "").rows) == 4
    table = parse_table('Reviews\n\ntext,kind\n"Well, now\nthen, no",bad\nfine,good\n5" nail,bad', "")
    assert (table.header, table.texts(0)) == (("text", "kind"), ["Well, now\nthen, no", "fine", '5" nail'])


def test_rows_of_any_width_cannot_swallow_the_rest_either():
    assert [row.cells for row in split_rows('1,"a\nb"\n\n2', ",")] == [["1", "a\nb"], ["2"]]
    with pytest.raises(ValueError, match="row 2 leaves a quotation mark open"):
        list(split_rows('1,a\n2,"b\n3,c\n', ","))


def test_a_table_of_many_blocks(monkeypatch, rng):
    monkeypatch.setattr(table_formats, "_PIECE", 1)
    values = np.c_[rng.normal(size=1000), rng.integers(3, size=1000)]
    lines = ["x,n,kind", *(f"{x!r},{n:.0f},k{n:.0f}" for x, n in values.tolist())]
    assert read("\n\n".join(lines)) == (values.tolist(), [f"k{n:.0f}" for n in values[:, 1]])
    long = "\n" * 20_000 + "end"
    assert read("\n".join([*lines, f'1,2,"a{long}"', *lines[1:]]))[1][1000] == f"a{long}"
    with pytest.raises(ValueError, match="row 1002 leaves a quotation mark open"):
        read("\n".join([*lines, '1,2,"a', *lines[1:]]))
    for line in (*range(115, 125), 700):
        with pytest.raises(ValueError, match=f"row {line + 1} has 6 cells"):
            read("\n".join([*lines[:line], "1,2,k1,4,5,6", *lines[line:]]))
        with pytest.raises(ValueError, match=rf"row {line + 1}, column 2 \(n\): 'inf' is not"):
            read("\n".join([*lines[:line], "1,inf,k1", *lines[line:]]))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((words, "cp1252") for words in ("Größe Äpfel", "l’œuf 5€", "niño año", "crème brûlée", "très mauvais")),  # noqa: RUF001
        *((words, "gbk") for words in ("正面 负面", "苹果 香蕉", "男 女")),
        ("кошка собака", "cp1251"),
        ("żółty Łódź", "cp1250"),
        ("γάτα σκύλος", "cp1253"),
        ("りんご みかん", "shift_jis"),
        ("고양이 개", "euc-kr"),
    ],
)
def test_code_pages_are_found_and_named(words, encoding):
    labels = words.split() * 50
    data = "".join(f"{index},{label}\n" for index, label in enumerate(labels)).encode(encoding)
    with pytest.warns(UserWarning, match="data.csv is not Unicode, and is taken to have the encoding .*--encoding"):
        assert read(data)[1] == labels


@pytest.mark.filterwarnings("error")
def test_a_stated_encoding_is_followed_strictly():
    data = "x,label\n1,猫\n2,b\n".encode("shift_jis")
    with data_encoding("shift_jis"):
        assert read(data)[1] == ["猫", "b"]
    assert read(CLEAN.encode("utf-8-sig"), encoding="UTF8") == EXPECTED
    with pytest.raises(ValueError, match=r"data.csv is not utf-8 text, at b'x,label.*encoding="):
        read(data, encoding="utf-8")
    with pytest.raises(ValueError, match="there is no encoding 'klingon'"):
        read(data, encoding="klingon")


def test_workbooks_and_parquet(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN)).set_axis([7, 3, 5])
    frame.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="Drinks", startrow=2, startcol=1)
        frame[:1].to_excel(book, sheet_name="Other", index=False)
    with pytest.warns(UserWarning, match="the sheets Drinks, Other, of which the first is read"):
        tables = [read_table(tmp_path / name) for name in ("a.parquet", "a.xlsx")]
    for table in tables:
        assert (table.header, table.numbers([0, 1]).tolist(), table.texts(2)) == (tuple(frame), *EXPECTED)
    assert tables[1].place(0, 0).endswith("row 4, column 1 (size)")
    assert len(read_table(tmp_path / "a.xlsx", sheet="other").rows) == 1
    for name, options, message in [
        ("a.xlsx", {"sheet": "x"}, "no sheet 'x'"),
        ("a.parquet", {"header": False}, "no header="),
    ]:
        with pytest.raises(ValueError, match=message):
            read_table(tmp_path / name, **options)
        with pytest.raises(ValueError, match="it is a damaged"):
            read((tmp_path / name).read_bytes()[:-40])


def test_classes_in_any_letter_case():
    labels = ["Cat", "DOG", "cat", "cat ", "dog", "dog", "cat"]
    assert find_classes(labels) == ("cat", "dog")
    assert class_ids(labels, ("dog", "cat"), str).tolist() == [1, 0, 1, 1, 0, 0, 1]
    with pytest.raises(ValueError, match="row 1: 'DOG' is not one of the classes cat"):
        class_ids(labels, ("cat",), "row {}".format)


def test_written_labels_stay_text_and_read_back():
    labels = ["=1+1", "+x", "@a", "-b", "007", "1/2", "MAR1", "a,b", "12", "plain"]
    write_table(stream := io.BytesIO(), ["p", "class"], [(-0.5, label) for label in labels])
    text = stream.getvalue().decode()
    assert [line.startswith("-0.5,'") for line in text.splitlines()[1:]] == [True] * 7 + [False] * 3
    assert read(text)[1] == labels


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["title", "quoted decimal commas", "pandas", "aligned"])
def test_mutations_give_a_table_or_our_error(form, rng):
    def attempt(data):
        try:
            read(data)
        except ValueError as error:
            raise error if str(error).startswith("data.csv") else AssertionError(error) from None

    assert outcomes(attempt, FORMS[form].encode(), rng, 100) == {"read", "refused"}

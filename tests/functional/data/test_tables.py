import io

import pytest

from functional.core.files import decode_text
from functional.data.labels import class_ids, find_classes
from functional.data.tables import parse_table, write_table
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


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form):
    assert read(FORMS[form]) == EXPECTED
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


@pytest.mark.parametrize("form", ["title", "quoted decimal commas", "pandas", "aligned"])
def test_mutations_give_a_table_or_our_error(form, rng):
    def attempt(data):
        try:
            read(decode_text(data))
        except ValueError as error:
            raise error if str(error).startswith("data.csv") else AssertionError(error) from None

    assert outcomes(attempt, FORMS[form].encode(), rng, 300) == {"read", "refused"}

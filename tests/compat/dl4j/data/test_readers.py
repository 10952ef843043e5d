import numpy as np
import pytest
from PIL import Image

from compat.dl4j import data as dl4j
from compat.dl4j.data import AlignmentMode, RecordReaderDataSetIterator, SequenceRecordReaderDataSetIterator


def lists(data):
    return [None if array is None else array.tolist() for array in data.batch]


def csv_reader(folder, text, *arguments):
    (folder / "data.csv").write_text(text)
    reader = dl4j.CSVRecordReader(*arguments)
    reader.initialize(dl4j.FileSplit(folder / "data.csv"))
    return reader


def counting(columns, *lengths):
    values = iter(range(1, 100))
    return dl4j.CollectionSequenceRecordReader(
        [[[next(values) for _ in range(columns)] for _ in range(n)] for n in lengths]
    )


@pytest.mark.parametrize(
    ("labels", "features", "expected"),
    [
        ((1, 2), [[0.5, 7], [1.5, 8]], [[0, 1], [1, 0]]),
        ((1, 2, True), [[0.5], [1.5]], [[1, 7], [0, 8]]),
        ((1, 2, 1), [[0.5, 7], [1.5, 8]], [[0, 1], [1, 0]]),
        ((), [[0.5, 1, 7], [1.5, 0, 8]], [[0.5, 1, 7], [1.5, 0, 8]]),
    ],
)
def test_columns_of_a_csv(tmp_path, labels, features, expected):
    reader = csv_reader(tmp_path, 'a;b;c\r\n0.5;1;"7"\r\n\r\n1.5;0;8\r\n2;1;9', 1, ";")
    batches = list(RecordReaderDataSetIterator(reader, 2, *labels))
    assert lists(batches[0]) == [features, expected, None, None]
    assert len(batches) == (1 if labels == (1, 2, 1) and labels[2] is not True else 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,0\n\n3,,1", "row 3, column 2: the cell is empty"),
        ("1,2,0\n3,NaN,1", "row 2, column 2: 'NaN' is not a number"),
        ("1,2,0\n3,4,2", "row 2, column 3: the class must be a whole number from 0 to 1"),
        ("1,2,0\n3,4,1,0", "row 2 has 4 columns"),
        ("1;2;0", "has 1 columns"),
    ],
)
def test_bad_cells_are_placed(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        RecordReaderDataSetIterator.Builder(csv_reader(tmp_path, text), 5).classification(2, 2).build().next()


# The expected arrays of the next two tests are those that DL4J 1.0.0-M2.1 gave.
@pytest.mark.parametrize(
    ("mode", "mask"),
    [(AlignmentMode.ALIGN_START, [[1, 0, 0], [1, 0, 0]]), (AlignmentMode.ALIGN_END, [[0, 0, 1], [0, 1, 0]])],
)
def test_alignment(mode, mask):
    data = SequenceRecordReaderDataSetIterator(counting(1, 3, 2), counting(1, 1, 1), 2, 3, False, mode).next()
    labels = (np.eye(3)[[1, 2], :, None] * np.array(mask)[:, None]).tolist()
    assert lists(data) == [[[[1, 2, 3]], [[4, 5, 0]]], labels, [[1, 1, 1], [1, 1, 0]], mask]


def test_regression_from_one_sequence_reader():
    masks = [[[1, 1], [1, 0]]] * 2
    middle = SequenceRecordReaderDataSetIterator(counting(3, 2, 1), 2, -1, 1, True).next()
    assert lists(middle) == [[[[1, 4], [3, 6]], [[7, 0], [9, 0]]], [[[2, 5]], [[8, 0]]], *masks]
    tail = SequenceRecordReaderDataSetIterator(counting(3, 2, 1), 2, 2, 1, True).next()
    assert lists(tail) == [[[[1, 4]], [[7, 0]]], [[[2, 5], [3, 6]], [[8, 0], [9, 0]]], *masks]


def test_numbered_files_of_unequal_length_need_an_alignment(tmp_path):
    (tmp_path / "09.csv").write_text("1\n0\n")
    (tmp_path / "10.csv").write_text("1\n")
    reader = dl4j.CSVSequenceRecordReader()
    reader.initialize(dl4j.NumberedFileInputSplit(tmp_path / "%02d.csv", 9, 10))
    with pytest.raises(ValueError, match=r"10.csv has 1 time steps.*ALIGN_END"):
        SequenceRecordReaderDataSetIterator(reader, reader, 2, 2).next()


def test_several_readers():
    builder = dl4j.RecordReaderMultiDataSetIterator.Builder(2).addSequenceReader("steps", counting(1, 2, 1))
    builder.addReader("table", dl4j.CollectionRecordReader([[5, 6, 1], [7, 8, 0]]))
    data = builder.addInput("steps").addInput("table", 0, 1).addOutputOneHot("table", 2, 2).build().next()
    mask = [[1, 1], [1, 0]]
    assert data == dl4j.MultiDataSet(([[[1, 2]], [[3, 0]]], [[5, 6], [7, 8]]), np.eye(2)[::-1], (mask, None))


def test_image_folders_are_balanced_blue_first_and_numbered_by_name(tmp_path):
    for name, colour, count in (("red", (200, 0, 0), 5), ("blue", (0, 0, 100), 3)):
        (tmp_path / name).mkdir()
        for index in range(count):
            Image.new("RGB", (5, 4), colour).save(tmp_path / name / f"{index}.png")
    labeller, formats = dl4j.ParentPathLabelGenerator(), dl4j.NativeImageLoader.ALLOWED_FORMATS
    train, test = dl4j.FileSplit(tmp_path, formats, 1).sample(dl4j.BalancedPathFilter(1, formats, labeller), 2, 1)
    reader = dl4j.ImageRecordReader(2, 3, 3, labeller)
    reader.initialize(train)
    data = RecordReaderDataSetIterator(reader, 10, 1, 2).next()
    assert (test.length(), reader.getLabels(), data.labelCounts()) == (2, ["blue", "red"], {0: 2, 1: 2})
    assert data.getFeatures().shape == (4, 3, 2, 3)
    assert np.array_equal(data.getFeatures()[:, :, 0, 0], data.getLabels() @ [[100, 0, 0], [0, 0, 200]])

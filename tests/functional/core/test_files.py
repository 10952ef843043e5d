import os

import pytest

from functional.core.files import decode_text, replacing


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("// 卷积网络\nint n;", "gbk"),
        ("// 卷积网络\nint n;", "utf-16-le"),
        ("// réseau à côté\nint n;", "latin-1"),
        ("// réseau\nint n;", "utf-8-sig"),
    ],
)
def test_text_in_any_common_encoding(text, encoding):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    def write(path):
        with replacing(path) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    (path := tmp_path / ("n" * 250)).write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(IsADirectoryError, match="is a folder"):
        write(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as stream:
            stream.write(b"data")
        assert (reader.read(), pipe.is_fifo()) == (b"data", True)

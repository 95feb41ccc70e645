import pytest

from errscope.drafts import replacing_file


def test_an_interrupted_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    (path := tmp_path / "out.csv").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing_file(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_a_link_is_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    with replacing_file(link) as stream:
        stream.write(b"new")
    assert link.is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"

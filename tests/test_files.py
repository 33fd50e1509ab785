import gzip
import io
import os
from pathlib import Path

import pytest
import zstandard
from hypothesis import example, given, settings, strategies as st

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB, decode, open_text, read_decoded, read_text, write_text

TEXT = "+    return 'café'  # 5 ±\r\nnaïve\n"
PACKINGS = {"plain": bytes, "gzip": gzip.compress, "zstandard": zstandard.compress}
quick = settings(max_examples=200, derandomize=True, deadline=None)


def streamed(path):
    with open_text(path) as stream:
        return stream.read()


@pytest.mark.parametrize("read", [read_text, streamed])
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_the_same_however_it_was_saved(tmp_path, monkeypatch, read, packing, encoding):
    data = PACKINGS[packing](TEXT.encode(encoding))
    (tmp_path / "file").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read(tmp_path / "file") == read(Path("-")) == TEXT


@quick
@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
@example("# -*- coding: latin-1 -*-\nÃ© \x1b[32m✓")
def test_valid_utf8_is_never_read_as_something_else(text):
    assert decode(text.encode()) == (text, "utf_8")


@quick
@given(st.binary())
@example("é".encode() + b"\xe9\x81")
def test_a_patch_gets_its_bytes_back(data):
    patch = decode(b"+" + data)
    assert patch.text.encode(patch.patch_encoding or "utf-8") == b"+" + data


def test_a_diff_from_powershell_is_applied_as_utf8(tmp_path):
    (tmp_path / "a.diff").write_bytes(TEXT.encode("utf-16"))
    assert read_decoded(tmp_path / "a.diff").patch_encoding is None


def test_a_document_may_be_latin_1(tmp_path):
    (tmp_path / "file").write_bytes(TEXT.encode("latin-1"))
    assert read_text(tmp_path / "file") == TEXT


def test_utf16_that_is_cut_off_is_named(tmp_path):
    (tmp_path / "file").write_bytes(TEXT.encode("utf-16")[:-2] + b"x")
    with pytest.raises(InputError, match="file: "):
        streamed(tmp_path / "file")


@pytest.mark.parametrize("packing", PACKINGS)
def test_the_limit_counts_what_a_file_unpacks_to(tmp_path, packing):
    (tmp_path / "file").write_bytes(PACKINGS[packing](b"x" * (MIB + 1)))
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read_text(tmp_path / "file", MIB)


@pytest.mark.parametrize("packing", ["gzip", "zstandard"])
def test_a_damaged_archive_is_named(tmp_path, packing):
    (tmp_path / "file").write_bytes(PACKINGS[packing](b"text")[:4] + b"\xff" * 40)
    with pytest.raises(InputError, match="file: "):
        read_text(tmp_path / "file")


def test_a_pipe_or_a_link_to_standard_output_is_never_replaced(tmp_path, capfd):
    pipe, link = tmp_path / "pipe", tmp_path / "stdout"
    os.mkfifo(pipe)
    link.symlink_to("/dev/fd/1")  # which capfd has sent to a plain file
    for path in (pipe, link):
        with pytest.raises(InputError, match="name a file"):
            write_text(path, "text")
    assert pipe.is_fifo() and link.is_symlink()

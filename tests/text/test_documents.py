"""A document is written back whole, and stays the user's."""

import os

import pytest

from conda_gpu_env.text.documents import Document, read_document, write_document


def test_a_link_stays_and_its_target_keeps_its_mode_and_encoding(tmp_path):
    target = tmp_path / "target"
    target.write_text("old", encoding="utf-16")
    target.chmod(0o640)
    os.link(target, tmp_path / "cached")
    (tmp_path / "link").symlink_to(target)
    write_document(read_document(str(tmp_path / "link")), "new")
    assert (tmp_path / "link").is_symlink()
    assert (target.read_text("utf-16"), target.stat().st_mode & 0o777) == ("new", 0o640)
    assert (tmp_path / "cached").read_text("utf-16") == "old"
    assert sorted(os.listdir(tmp_path)) == ["cached", "link", "target"]


def test_a_new_file_gets_the_users_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    write_document(Document(str(tmp_path / "etc/new"), ""), "text")
    assert (tmp_path / "etc/new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner_in_the_folder_of_another(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    os.chown(path, 2001, 3000)
    write_document(read_document(str(path)), "new")
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == ("new", 2001, 3000)

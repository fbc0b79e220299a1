import gzip
import io
import os
import tarfile

import pytest

from groundplan_runner.archives import pack, unpack
from groundplan_runner.context import TaskFailed
from support.git_server import write_files

FILE, LINK, HARD, PIPE = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE


def archive_of(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.size = kind, target, 3 * (kind == FILE)
            archive.addfile(member, io.BytesIO(b"new"))
    return path


def test_a_folder_comes_back_with_its_links_and_executable_files(tmp_path):
    folder = write_files(tmp_path / "in", {"run.sh": "true", "a/größe.tf": "x", "a/.git/config": ""})
    (folder / "run.sh").chmod(0o4700)
    (folder / "empty").mkdir()
    (folder / "a/link").symlink_to("../run.sh")
    pack(folder, tmp_path / "it.tar.gz", exclude=[".git"])
    unpack(tmp_path / "it.tar.gz", out := tmp_path / "out")
    names = {str(path.relative_to(out)) for path in out.rglob("*")}
    assert names == {"run.sh", "empty", "a", "a/größe.tf", "a/link"}
    assert (out / "run.sh").stat().st_mode & 0o7777 == 0o755
    assert str((out / "a/link").readlink()) == "../run.sh"


def test_the_hash_depends_on_content_alone(tmp_path):
    one = write_files(tmp_path / "one", {"a": "1", "b/c": "2"})
    two = write_files(tmp_path / "two", {"b/c": "2", "a": "1"})
    os.utime(two / "a", (0, 0))
    (two / "a").chmod(0o600)
    assert pack(one, tmp_path / "1.tgz") == pack(two, tmp_path / "2.tgz")
    (two / "a").write_text("3")
    assert pack(one, tmp_path / "1.tgz") != pack(two, tmp_path / "2.tgz")


@pytest.mark.parametrize(
    "members",
    [
        [("../kept", FILE, "")],
        [("a/../../kept", FILE, "")],
        [("{outside}/kept", FILE, "")],
        [("up", LINK, ".."), ("up/kept", FILE, "")],
        [("up", LINK, ".."), ("up/planted", LINK, "kept")],
        [("file", LINK, "{outside}/kept"), ("file", FILE, "")],
        [("file", HARD, "../kept"), ("file", FILE, "")],
        [("a/b/top", LINK, "../.."), ("out", LINK, "a/b/top/../kept")],
        [("back", LINK, "../out/file")],
        [("loop", LINK, "loop")],
        [("pipe", PIPE, "")],
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(tmp_path, members):
    outside = write_files(tmp_path / "outside", {"kept": "old"})
    members = [(name.format(outside=outside), kind, to.format(outside=outside)) for name, kind, to in members]
    with pytest.raises(TaskFailed):
        unpack(archive_of(tmp_path / "it.tar.gz", members), outside / "out")
    assert {path.name for path in outside.iterdir()} == {"kept", "out"}
    assert (outside / "kept").read_text() == "old"
    assert not any(path.is_symlink() for path in outside.rglob("*"))


@pytest.mark.parametrize(("kind", "cause"), [(FILE, "larger than the limit"), (tarfile.XHDTYPE, "damaged")])
def test_a_bomb_is_refused_by_its_header(tmp_path, kind, cause):
    member = tarfile.TarInfo("bomb")
    member.type, member.size = kind, 5 * 2**30
    (tmp_path / "it.tar.gz").write_bytes(gzip.compress(member.tobuf() + bytes(2**20)))
    with pytest.raises(TaskFailed, match=cause):
        unpack(tmp_path / "it.tar.gz", tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_hard_links_count_towards_the_limit(tmp_path):
    members = [("file", FILE, ""), *((f"copy-{n}", HARD, "file") for n in range(5))]
    with pytest.raises(TaskFailed, match="larger than the limit"):
        unpack(archive_of(tmp_path / "it.tar.gz", members), tmp_path / "out", max_bytes=10)


@pytest.mark.parametrize("kept", [0, 5, 0.5])
def test_an_archive_that_was_cut_short_is_called_damaged(tmp_path, kept):
    folder = write_files(tmp_path / "in", {f"{n}.tf": os.urandom(100) for n in range(200)})
    pack(folder, archive := tmp_path / "it.tar.gz")
    whole = archive.read_bytes()
    archive.write_bytes(whole[: kept if isinstance(kept, int) else int(len(whole) * kept)])
    with pytest.raises(TaskFailed, match="damaged"):
        unpack(archive, tmp_path / "out")

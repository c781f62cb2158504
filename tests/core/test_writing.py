import subprocess
import sys
from pathlib import Path

import pytest

from ranlab.core.errors import InputError
from ranlab.core.writing import DRAFT, check_can_write, write_atomically


@pytest.fixture
def saved(tmp_path):
    write_atomically(path := tmp_path / "new" / "model.onnx", b"earlier")
    return path


def write_in_child(path, preparation):
    code = (
        "import os, sys, pathlib; from ranlab.core.writing import write_atomically; "
        f"{preparation}; write_atomically(pathlib.Path(sys.argv[1]), bytes(5000))"
    )
    return subprocess.run([sys.executable, "-B", "-c", code, path], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX limit")
def test_a_full_disk_keeps_the_earlier_file_and_names_the_folder(saved):
    child = write_in_child(saved, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (99, 99))")
    assert child.stderr.endswith(f"File too large: '{saved.parent}'\n")
    assert saved.read_bytes() == b"earlier" and list(saved.parent.iterdir()) == [saved]


def test_a_kill_keeps_the_earlier_file_and_leaves_only_a_draft(saved):
    assert write_in_child(saved, "os.fsync = lambda _: os._exit(9)").returncode == 9
    [draft] = set(saved.parent.iterdir()) - {saved}
    assert saved.read_bytes() == b"earlier" and draft.name.startswith(DRAFT)


def test_two_writers_of_one_file_do_not_share_a_draft(saved, monkeypatch):
    move = Path.replace

    def overtaken(source, target):
        monkeypatch.setattr(Path, "replace", move)
        write_atomically(saved, b"quick")
        move(source, target)

    monkeypatch.setattr(Path, "replace", overtaken)
    write_atomically(saved, b"slow")
    assert saved.read_bytes() == b"slow"


def test_a_place_is_judged_by_its_nearest_existing_folder(saved):
    check_can_write(saved.parent / "a" / "b")
    with pytest.raises(InputError, match=r"model\.onnx is not a folder"):
        check_can_write(saved / "a" / "b")

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from tercet import ModelFolderError
from tercet.storage.folder import MANIFEST, Contents, read_folder, write_folder


def contents(number):
    arrays = {"weights": {"entity": np.full(5, number)}}
    return Contents({"number": number}, arrays, {"entities": pa.table({"label": [str(number)]})})


def number_in(folder):
    found = read_folder(folder)
    number = found.description["number"]
    assert found.arrays["weights"]["entity"].tolist() == [number] * 5
    assert found.tables["entities"]["label"].to_pylist() == [str(number)]
    return number


def test_saving_again_replaces_the_model_and_keeps_the_users_files(tmp_path):
    write_folder(tmp_path, contents(1))
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, contents(2))
    assert number_in(tmp_path) == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert len(list(tmp_path.glob("*.safetensors"))) == 1


@pytest.mark.parametrize("name", ["thesis.txt", MANIFEST])
def test_anything_but_a_model_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    for target in (tmp_path, tmp_path / name, tmp_path / name / "inside"):
        with pytest.raises(ModelFolderError):
            write_folder(target, contents(1))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        (name, '{"mine": true}')
    ]


@pytest.mark.parametrize("failing_move", [0, 1, 2])
def test_the_old_model_is_whole_during_and_after_a_failed_save(tmp_path, monkeypatch, failing_move):
    write_folder(tmp_path, contents(1))
    before, seen, replace = sorted(tmp_path.iterdir()), [], Path.replace

    def fill_the_disk(source, target):
        seen.append(number_in(tmp_path))
        if len(seen) > failing_move:
            raise OSError("No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fill_the_disk)
    with pytest.raises(ModelFolderError, match="No space"):
        write_folder(tmp_path, contents(2))
    assert [*seen, number_in(tmp_path)] == [1] * (failing_move + 2)
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("pattern", ["*.safetensors", "*.parquet", MANIFEST])
def test_a_cut_off_or_missing_file_is_a_clear_error(tmp_path, pattern):
    write_folder(tmp_path, contents(1))
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ModelFolderError, match="damaged"):
        read_folder(tmp_path)
    path.unlink()
    with pytest.raises(ModelFolderError, match=path.name):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 999}, "Upgrade"), ({"files": ["../other"]}, "damaged")]
)
def test_a_newer_or_altered_manifest_is_a_clear_error(tmp_path, change, message):
    write_folder(tmp_path, contents(1))
    manifest = tmp_path / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ModelFolderError, match=message):
        read_folder(tmp_path)

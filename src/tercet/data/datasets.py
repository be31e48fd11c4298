"""Standard graphs by name, downloaded once and checked."""

import os
import tarfile
import tempfile
from pathlib import Path

from tercet.errors import DataError, suggestion

PREFIX = "dataset:"
# The splits of Dettmers et al. 2018.
_HOME = "https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca"
ARCHIVES = {
    "fb15k-237": (
        "FB15k-237.tar.gz",
        "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8",
    ),
    "wn18rr": ("WN18RR.tar.gz", "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"),
    "umls": ("umls.tar.gz", "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd"),
    "kinship": (
        "kinship.tar.gz",
        "a3cb9ca67213eb38133aebc12901195e283d844ebd59f1a6cbf2d4fa12ced4e6",
    ),
    "nations": (
        "nations.tar.gz",
        "feb3e3e027103089934ea7dfb67d2048d8a43e65d6757a86f2e037acb66f640b",
    ),
}
_SPLITS = ("train.txt", "valid.txt", "test.txt")


def cache_folder() -> Path:
    import pooch  # It is slow to import.

    return Path(os.environ.get("TERCET_CACHE") or pooch.os_cache("tercet")).expanduser()


def dataset_folder(name: str) -> Path:
    """The folder of splits of a standard graph."""
    import pooch

    if (name := name.lower()) not in ARCHIVES:
        raise DataError(
            f"There is no data set {name!r}.{suggestion(name, ARCHIVES)} "
            f"The data sets are {', '.join(ARCHIVES)}."
        )
    cache = cache_folder()
    if (folder := cache / name).is_dir():
        return folder
    archive, checksum = ARCHIVES[name]
    address = f"{os.environ.get('TERCET_MIRROR', _HOME).rstrip('/')}/{archive}"
    try:
        path = pooch.retrieve(address, f"sha256:{checksum}", archive, cache)
        # The folder appears whole or not at all.
        with tempfile.TemporaryDirectory(dir=cache) as scratch, tarfile.open(path) as members:
            (unpacked := Path(scratch, name)).mkdir()
            for member in members:
                if Path(member.name).name in _SPLITS and (file := members.extractfile(member)):
                    (unpacked / Path(member.name).name).write_bytes(file.read())
            if not folder.exists():
                unpacked.rename(folder)
    except (OSError, ValueError) as fault:
        raise DataError(
            f"{address} could not be fetched: {fault} Put {archive} in {cache} yourself, or set "
            "TERCET_MIRROR to another address that has it."
        ) from None
    return folder

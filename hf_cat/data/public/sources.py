"""Download the original files of a public data set."""

import io
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from urllib.request import urlopen

from huggingface_hub import is_offline_mode

from hf_cat.errors import CatError

BASE_URL = "https://raw.githubusercontent.com"
ARCHIVE_URL = "https://codeload.github.com"


@dataclass(frozen=True)
class Source:
    """Files in one commit of a GitHub repository."""

    repository: str
    commit: str
    folder: str
    files: dict[str, str]  # name -> the split of its rows, or in `file_per_label` their label
    layout: str
    encoding: str = "utf-8-sig"
    classes: Sequence[str] | dict[str, str] = ()  # the names of the codes that the files have
    beside: str = ""  # one more file that the layout reads, from the repository's root

    def text(self, name: str) -> str:
        return self.text_at(f"{self.folder}/{name}")

    def text_at(self, path: str) -> str:
        return _fetch(f"{BASE_URL}/{self.repository}/{self.commit}/{path}").decode(self.encoding)

    def texts_under(self, name: str) -> Iterator[tuple[str, str]]:
        """The paths and texts in a folder of thousands, which come as one archive."""
        content = _fetch(f"{ARCHIVE_URL}/{self.repository}/tar.gz/{self.commit}")
        start = f"{self.folder}/{name}/"
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                if path.startswith(start) and (file := archive.extractfile(member)):
                    yield path.removeprefix(start), file.read().decode(self.encoding)


def _fetch(url: str) -> bytes:
    try:
        if is_offline_mode():
            raise ConnectionError("HF_HUB_OFFLINE is set")
        with urlopen(url, timeout=60) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        raise CatError(
            f"Cannot download {url} ({error}). "
            "Check the connection, or set HF_CAT_DATA to a folder with a copy."
        ) from error

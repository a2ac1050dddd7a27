"""Finding what scorers need on the driver, and downloading it at first use."""

import contextlib
import importlib.util
import logging
import re
import sys
import zipfile
from pathlib import Path

from fairsearch.errors import UnavailableError
from fairsearch.progress import Progress
from fairsearch.storage import cache_folder

log = logging.getLogger(__name__)

SPACY_PIPELINE = "en_core_web_lg"
_OFFLINE = "Where only package registries can be reached, `make resources` in a checkout sets up"


def nltk_resource(name: str, progress: Progress) -> Path:
    """The folder of something like `corpora/wordnet`, from fairsearch's cache, NLTK's folders or NLTK's server."""
    import nltk
    from nltk.downloader import Downloader, ErrorMessage, ProgressMessage

    cache = cache_folder("resources")
    for root in [cache, *map(Path, nltk.data.path)]:
        if (root / name).is_dir():
            return _only_ours(root / name, cache) if root == cache else root / name
    archives = [archive for root in [cache, *map(Path, nltk.data.path)] if (archive := root / f"{name}.zip").is_file()]
    if not archives:
        package = name.rpartition("/")[2]
        cache.mkdir(parents=True, exist_ok=True, mode=0o755)
        for message in Downloader().incr_download(package, str(cache)):
            if isinstance(message, ErrorMessage):
                raise UnavailableError(
                    f"Cannot download NLTK's {package} ({message.message}). Run `python -m nltk.downloader {package}` "
                    f"with a network. {_OFFLINE} WordNet and a tagger."
                )
            if isinstance(message, ProgressMessage):
                progress(f"Downloading {package}", int(message.progress), 100)
        archives = [cache / f"{name}.zip"]
    if not (cache / name).is_dir():
        with zipfile.ZipFile(archives[0]) as packed:
            packed.extractall((cache / name).parent)
    return _only_ours(cache / name, cache)


def _only_ours(folder: Path, cache: Path) -> Path:
    """NLTK refuses data that others can write to, which under a umask of 002 is all that gets unpacked."""
    above = [path for path in folder.parents if path.is_relative_to(cache)]
    for path in (*above, folder, *folder.rglob("*")):
        if (mode := path.stat().st_mode) & 0o022:
            with contextlib.suppress(OSError):  # In a cache that is another user's, NLTK says what is wrong.
                path.chmod(mode & ~0o022)
    return folder


def spacy_pipeline(name: str) -> Path | None:
    """The folder of a pipeline that is installed, or that `make resources` has fetched."""
    if not re.fullmatch(r"[a-z]{2,3}_\w+", name):
        return None
    if (folder := cache_folder("resources") / "spacy" / name).is_dir():
        return folder
    spec = importlib.util.find_spec(name)
    return next(Path(spec.origin).parent.glob(f"{name}-*"), None) if spec and spec.origin else None


def has_spacy() -> bool:
    return importlib.util.find_spec("spacy") is not None


def require_spacy(name: str) -> None:
    if not has_spacy():
        raise UnavailableError(f'{name} needs spaCy: run `pip install ".[spacy]"` in a checkout of fairsearch.')


def gensim_download(name: str) -> Path:
    import gensim.downloader

    if (cached := Path(gensim.downloader.BASE_DIR) / name / f"{name}.gz").is_file():
        return cached
    log.info("Downloading %s; later runs use the cached copy.", name)
    logging.getLogger("gensim.downloader").setLevel(logging.CRITICAL)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Its progress bar is no result.
            return Path(gensim.downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a bad download.
        raise UnavailableError(
            f"Cannot download the vectors {name!r} through gensim ({str(error)[:100]}). Check the name and the "
            f"network, or give a file as 'vectors'. {_OFFLINE} {SPACY_PIPELINE}."
        ) from error

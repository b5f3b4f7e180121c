"""Files that later runs use again."""

import shutil
from collections.abc import Callable
from pathlib import Path


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def made_once(path: Path, write: Callable[[Path], object]) -> Path:
    """The file or folder appears only when it is whole, so a stopped run leaves no damaged one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{path.name}")
        remove(draft)
        write(draft)
        draft.rename(path)
    return path

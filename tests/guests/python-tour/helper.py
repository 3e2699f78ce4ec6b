import os
from pathlib import Path


def divide(by: int) -> float:
    return 1 / by


def variable(name: str) -> str | None:
    return os.environ.get(name)


def exists(path: str) -> bool:
    return Path(path).exists()


def spin() -> None:
    count = 0
    while True:
        count += 1

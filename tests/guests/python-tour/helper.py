def divide(by: int) -> float:
    return 1 / by

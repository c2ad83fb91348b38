def common_name(code: str) -> str | None:
    return None

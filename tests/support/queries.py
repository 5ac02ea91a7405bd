"""The queries of docs/recipes.md."""

from support.shipped import code_blocks


def recipes(language: str, separator: str, containing: str = "") -> list[str]:
    text = "".join(code_blocks("recipes.md", language))
    found = [" ".join(q.split()) for q in text.split(separator) if q.strip() and containing in q]
    assert found, f"no {language} recipes"
    return found

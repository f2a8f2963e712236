"""Finding trash, water and barrier among the class names of a model or of labels."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from edge.errors import UserError

Role = Literal["trash", "water", "barrier"]
type TrashClass = str | Sequence[str] | None
"""The class or classes that the user named as trash, if any."""

_TRASH = ("trash", "litter", "garbage", "rubbish", "waste", "debri", "plastic")
_BARRIER = {"barrier", "boom", "interceptor"}
_WATER = {"water", "river"}
_NEGATIONS = {"no", "non", "not"}
_PREPOSITIONS = {"in", "out", "at", "on", "behind", "inside", "outside", "near", "upstream", "downstream"}


def name_words(name: str) -> list[str]:
    """The lower-case singular words of "floating_trash", "FloatingTrash" or "Floating plastics"."""
    plain = unicodedata.normalize("NFKC", name)
    return [word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", plain)]


def find_roles(names: Sequence[str], trash_class: TrashClass = None) -> list[Role | None]:
    """Each class's role, by the words of its name. `trash_class` names the only ones to take as trash."""
    listed = ", ".join(names[:100]) or "none"
    if wanted := [trash_class] if isinstance(trash_class, str) else trash_class:
        if unknown := [name for name in wanted if _letters(name) not in map(_letters, names)]:
            raise UserError(f"no class is named {unknown[0]}. The classes are: {listed}")
        chosen = [_letters(name) in map(_letters, wanted) for name in names]
        others = (None if role == "trash" else role for role in map(_role, names))
        return ["trash" if is_chosen else role for is_chosen, role in zip(chosen, others, strict=True)]
    roles = [_role(name) for name in names]
    if "trash" not in roles:
        raise UserError(f"no class is named as trash; choose one or more with --trash-class. The classes are: {listed}")
    return roles


def _letters(name: str) -> str:
    """Labels are typed by hand, so case, spaces and stray punctuation do not make another class."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name


def _role(name: str) -> Role | None:
    words = name_words(name)
    if not words or _NEGATIONS.intersection(words):
        return None
    # The noun comes last, or before a preposition: "trash barrier", but "trash behind barrier".
    place = next((index for index, word in enumerate(words) if index and word in _PREPOSITIONS), len(words))
    noun = words[place - 1]
    if noun in _BARRIER:
        return "barrier"
    if any(word.startswith(_TRASH) for word in words[:place]):
        return "trash"
    return "water" if noun in _WATER or words == ["water", "surface"] else None

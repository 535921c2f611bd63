"""The version of what cuts and forests put in a pickle."""

from __future__ import annotations

from typing import Any

_FORMAT = 2

State = dict[str, Any]


def versioned(**fields: Any) -> State:
    return {"format": _FORMAT, **fields}


def check_format(state: State, kind: str) -> None:
    if state["format"] != _FORMAT:
        raise ValueError(
            f"this pickle of {kind} has format {state['format']}, but this version of rowpart "
            f"reads format {_FORMAT}"
        )

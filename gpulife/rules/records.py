"""Rules as plain data, for checkpoints. The form of a record never changes: it is the rule's own text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpulife.errors import RuleError
from gpulife.rules.base import Cells, Rule
from gpulife.rules.parsing import parse_text


def to_record(rule: Rule) -> tuple[dict[str, Any], dict[str, Cells]]:
    """JSON-able fields and named arrays, from which `from_record` restores the rule with no other file."""
    files = rule.rule_file
    return {"text": str(rule)}, {"rule_file": np.frombuffer(files.encode(), np.uint8)} if files else {}


def from_record(fields: Mapping[str, Any], arrays: Mapping[str, Any]) -> Rule:
    if not isinstance(fields.get("text"), str):
        raise RuleError("the stored rule has no text")
    files = (
        np.asarray(arrays["rule_file"]).tobytes().decode(errors="replace") if "rule_file" in arrays else None
    )
    return parse_text(fields["text"], folders=(), embedded=files, trusted=False)

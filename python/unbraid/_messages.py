"""Rewrites the library's messages, which name the command's flags, in terms of Python."""

import json
import re

# Flags without a value, and what stands for each.
_SWITCHES = {
    "exact": "exact=True",
    "no-report": "report=False",
    "no-directions": "directions=False",
    "show-rows": "show_rows=True",
    "rank": "rank=True",
    "dry-run": "dry_run=True",
}
# Flags whose argument has the same name, with underscores.
_ARGUMENTS = (
    "baseline|batch-size|best|budget|by|config|continuous|cost|device|discrete|encoding|epsilon0|"
    "factors|flow|group|id|image-size|image|jobs|max-seeds|method|methods|metrics|on|out|precision|"
    "preset|reg|resamples|rho|seed|sensitive|split|stat|steps|target|threads|tolerance"
)
# Words that follow a flag in a sentence, and so are not its value.
_PROSE = (
    "a|adds|and|are|as|at|can|chooses|for|gives|if|in|is|keeps|lifts|must|names|need|needs|of|or|"
    "reads|sets|so|takes|the|to|uses|was|which|with"
)
_VALUE = rf"(?: (?!(?:{_PROSE})\b)([\w.=:+-]*\w))?"
_PATTERN = re.compile(
    r"unbraid train (?P<moved>DATA --factors FILE )?--resume "
    r"(?P<run>'[^']*'|[^\s;]+)(?P<labels> --factors FILE)?(?=$|;)"
    r"|`unbraid audit --cases (?P<cases>[\w,-]+)`"
    # The user's own text, in quotes, and other whole commands stay as they are.
    r"|(?P<kept>(?<!\w)'[^']*'|`[^`]*`|(?<=: )unbraid [^;]*)"
    r"|--set (?!and\b)(?P<key>[\w.]*\w)(?:=(?P<setting>\.\.\.|[^\s;]*[^\s;,.]))?"
    rf"|--(?P<switch>{'|'.join(_SWITCHES)})\b"
    rf"|--(?P<argument>{_ARGUMENTS})(?![\w-])(?P<value>{_VALUE})"
)


def for_python(message: str) -> str:
    """The `message`, with `--steps 200` as `steps=200`, and so on."""
    return _PATTERN.sub(_rewritten, message)


def _rewritten(match: re.Match[str]) -> str:
    if match["kept"]:
        return match[0]
    if match["run"]:
        path = match["run"].strip("'")
        data = ", data=DATA" if match["moved"] else ""
        labels = ", factors=FILE" if match["moved"] or match["labels"] else ""
        return f"unbraid.resume({json.dumps(path, ensure_ascii=False)}{data}{labels})"
    if match["cases"]:
        return f'unbraid.audit(cases="{match["cases"]}")'
    if match["switch"]:
        return _SWITCHES[match["switch"]]
    name, value = (
        (match["key"], match["setting"]) if match["key"] else (match["argument"], match["value"])
    )
    name = "sensitive_features" if name == "sensitive" else name
    return f"{name.replace('-', '_')}={_literal((value or '').strip())}"


def _literal(value: str) -> str:
    """A number or a placeholder such as N stays as it is, and other text gets quotes."""
    is_plain = not value or value.isupper() or re.fullmatch(r"-?[\d.]+(e-?\d+)?", value)
    return value if is_plain else f'"{value}"'

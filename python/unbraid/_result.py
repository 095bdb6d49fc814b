"""What results have in common."""

import html
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Source
from .errors import FileError, SettingError

if TYPE_CHECKING:
    import pandas

    from ._native import Record

Row = dict[str, Any]


def lookup(found: dict[str, Any], key: str) -> Any:
    if key not in found:
        raise KeyError(f"there is no {key!r}; there are {', '.join(found)}")
    return found[key]


class Result:
    """A result. It prints as the command's text, and shows as a table in a notebook."""

    _index: tuple[str, ...] = ()

    def __init__(self, record: "Record") -> None:
        self._record = record

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        found: dict[str, Any] = json.loads(self._record["json"])
        return found

    def to_pandas(self) -> "pandas.DataFrame":
        """Its main table."""
        import pandas

        frame = pandas.DataFrame(self._rows())
        return frame.set_index(list(self._index)) if self._index and len(frame) else frame

    def _rows(self) -> list[Row]:
        """By default, each number at the top of the JSON."""
        found = self.to_dict()
        return [
            {k: v for k, v in found.items() if k != "format" and not isinstance(v, list | dict)}
        ]

    def _shown(self) -> list[Row]:
        return self._rows()

    def _sentences(self) -> list[str]:
        return [f"Warning: {text}" for text in self.to_dict().get("warnings", [])]

    def __repr__(self) -> str:
        return self._record["text"]

    def _repr_html_(self) -> str:
        def cell(tag: str, value: object) -> str:
            text = f"{value:.3f}" if isinstance(value, float) else "" if value is None else value
            side = "left" if isinstance(value, str) else "right"
            return f'<{tag} style="text-align:{side}">{html.escape(str(text))}</{tag}>'

        rows = self._shown()
        head = "".join(cell("th", name) for row in rows[:1] for name in row)
        body = "".join(f"<tr>{''.join(cell('td', v) for v in row.values())}</tr>" for row in rows)
        items = "".join(f"<li>{html.escape(text)}</li>" for text in self._sentences())
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><ul>{items}</ul>"


class PagedResult(Result):
    def write_page(self, path: Source) -> None:
        """Writes it as one HTML page that works offline."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise SettingError(f"cannot tell what to write to '{path}'; end the name in .html")
        try:
            Path(path).write_text(self._record["page"] or "", encoding="utf-8")
        except OSError as cause:
            raise FileError(f"cannot write '{path}': {cause.strerror}") from cause

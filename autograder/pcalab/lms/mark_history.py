"""Remembers which marks pcalab wrote into a gradebook, to distinguish them from a person's."""

import msgspec


class MarkHistory(msgspec.Struct, kw_only=True):
    """A cell's key is its column's title and its row's id. These fields are stored as JSON."""

    marks: dict[str, list[float]] = {}  # by cell, those of pcalab's that the LMS may hold
    latest: dict[str, float] = {}  # by cell, the last of them
    foreign_marks: dict[str, str] = {}  # by cell, a person's entry in the newest export
    exports: list[str] = []  # hashes of the gradebook files that earlier runs used
    fractions: dict[str, float] = {}  # of full marks, by student id. Format 1 has only these

    def record_foreign_mark(self, cell_key: str, text: str) -> None:
        """An empty `text` records that the cell is unmarked or holds a mark of pcalab's."""
        if text:
            self.foreign_marks[cell_key] = text
        else:
            self.foreign_marks.pop(cell_key, None)

    def get_written_marks(self, cell_key: str, student_id: str, maximum: float) -> list[float]:
        if cell_key not in self.marks and student_id in self.fractions:
            return [round(self.fractions[student_id] * maximum, 2)]
        return self.marks.get(cell_key, [])

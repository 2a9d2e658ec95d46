"""The error for a submission that holds no gradable class."""

from pcalab.diagnosis.source_lines import SourceLine


class InvalidSubmissionError(Exception):
    def __init__(self, cause_id: str, reason: str, lines: tuple[SourceLine, ...] = ()) -> None:
        super().__init__(reason)
        self.cause_id, self.reason, self.lines = cause_id, reason, lines

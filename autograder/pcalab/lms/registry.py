"""The supported LMSs. To add one, write its module and list it here."""

from pathlib import Path

from pcalab.errors import UsageError
from pcalab.lms import blackboard, brightspace, canvas, gradescope, moodle, plain
from pcalab.lms.csv_table import iter_possible_tables, read_csv_text
from pcalab.lms.gradebook import Gradebook

# If two of them recognize the same download or gradebook, the earlier one has priority.
SUPPORTED_LMSS = (
    gradescope.LMS,
    brightspace.LMS,
    blackboard.LMS,
    moodle.LMS,
    canvas.LMS,
)
LMS_BY_NAME = {lms.name: lms for lms in (*SUPPORTED_LMSS, plain.LMS)}


def read_gradebook(path: Path) -> Gradebook:
    gradebook_types = [lms.gradebook_type for lms in SUPPORTED_LMSS if lms.gradebook_type]
    for table in iter_possible_tables(read_csv_text(path)):
        for gradebook_type in gradebook_types:
            if table.rows and gradebook_type.matches_table(table):
                gradebook = gradebook_type(table.pad_rows(path.name))
                if gradebook.student_rows:
                    return gradebook
    raise UsageError(
        f"{path} is not a gradebook that marks can be uploaded in, or it lists no students. From "
        "Canvas, Blackboard or Brightspace, export the grades with their ids. From Moodle, use the "
        "assignment's grading worksheet, and not the export of the course's grades"
    )

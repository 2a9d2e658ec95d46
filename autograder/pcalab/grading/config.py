"""Everything that grading needs besides the submission."""

from dataclasses import dataclass

from pcalab.cases import CaseSet
from pcalab.diagnosis.public_data import PublicData
from pcalab.execution.client import ResourceLimits


@dataclass(frozen=True)
class GradingConfig:
    points: dict[str, float]  # by check id
    follow_through: bool
    limits: ResourceLimits
    public_data: PublicData
    hidden_cases: CaseSet

from solutions.cases import *  # noqa: F403

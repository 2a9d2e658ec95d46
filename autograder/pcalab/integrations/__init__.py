"""The entry points of gradescope.zip and otter.zip."""

from pathlib import Path

RUBRIC_FILE_NAME = "rubric.toml"
RUBRIC_PATH = Path(__file__).with_name(RUBRIC_FILE_NAME)  # `build` puts it into those zips

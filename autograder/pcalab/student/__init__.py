"""What students call from pytest, Otter and the notebook. student.zip ends with this package."""

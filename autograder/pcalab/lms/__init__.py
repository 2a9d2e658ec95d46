"""What is specific to an LMS: its download, its gradebook and the feedback that it takes back."""

"""What students must not receive. Installed as pcalab.solutions."""

"""What students receive. Installed as pcalab.assignment."""

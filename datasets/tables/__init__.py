"""The CSV files. Installed as pcalab.datasets."""

"""The names that the skeleton defines, and the libraries that a submission may import."""

import sys

CLASS_NAME = "MyPCA"
CONSTRUCTOR = "__init__"
METHODS = ("fit", "transform")
OPTIONAL_METHODS = ("explained_variance_ratio", "inverse_transform")
CALLED_METHODS = (CONSTRUCTOR, *METHODS, *OPTIONAL_METHODS)
ATTRIBUTES = ("mean", "components")
# The top-level modules of each distribution. Every grader has all of them, and rejects others.
ALLOWED_LIBRARIES = {
    "numpy": ["numpy"],
    "scipy": ["scipy"],
    "scikit-learn": ["sklearn"],
    "pandas": ["pandas"],
    "matplotlib": ["matplotlib", "mpl_toolkits", "pylab"],
    "tqdm": ["tqdm"],
    "joblib": ["joblib"],
    "threadpoolctl": ["threadpoolctl"],
    "ipython": ["IPython"],
    "ipywidgets": ["ipywidgets"],
    "typing-extensions": ["typing_extensions"],
}
LIBRARY_MODULES = {module for modules in ALLOWED_LIBRARIES.values() for module in modules}


def is_allowed_module(name: str) -> bool:
    """Return whether the module `name` is in the standard library, pcalab or an allowed library."""
    root = name.partition(".")[0]
    return root in sys.stdlib_module_names or root in LIBRARY_MODULES or root == "pcalab"

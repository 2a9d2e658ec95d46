"""Renders results as text, JSON, HTML and annotated source. Renderers decide nothing."""

"""Maintainers' commands. They work on a checkout, and need the tools of its `requirements.txt`."""

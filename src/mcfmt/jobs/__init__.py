"""Stages as jobs: what each depends on, whether its files are current, and how it is run."""

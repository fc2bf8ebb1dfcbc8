"""Suites from Python: recording a program's launches, and tuning them on Ray. docs/recording.md has the format."""

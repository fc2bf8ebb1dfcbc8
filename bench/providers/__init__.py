"""The rivals that bench/provide.py serves."""

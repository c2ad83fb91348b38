"""Headless runs: where they start, the loop that steps them, and what they leave behind."""

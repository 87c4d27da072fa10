"""Scoring rules, statistics, and the checks of models and strategies."""

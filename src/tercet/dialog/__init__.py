"""Dialogue after LaMDA: generate and rate, then check the draft with tools."""

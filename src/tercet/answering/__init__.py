"""Answering questions from a graph: open ones by routes, and multiple choice by graph encoders."""

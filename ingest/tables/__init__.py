"""Rows and records to documents with typed fields, whatever format they came in."""

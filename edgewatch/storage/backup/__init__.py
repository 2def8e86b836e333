"""Backups are written and restored here."""

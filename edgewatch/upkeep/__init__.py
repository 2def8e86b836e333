"""Looking after what is stored: retention, erasing, backup and restore."""

"""What any program needs: errors, files, JSON, text, tables, charts, secrets and the log."""

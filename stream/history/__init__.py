"""What was heard, kept in SQLite: the database, its queries, its report and its command."""

"""What a study shows: its sentences, tables of text, pictures and page templates."""

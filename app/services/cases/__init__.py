"""Looking at cases: rows, selections, pictures and volumes."""

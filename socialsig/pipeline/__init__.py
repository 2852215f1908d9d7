"""From media files to a saved result: planning what is needed, extracting it, and carrying the edits over."""

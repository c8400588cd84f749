"""From an unlabelled pile to checked counts: the project, what to suggest, and the audit."""

"""Where a run's or a project's answers go. A file of them is a view: a fresh run, plus what people wrote."""

"""Self-contained HTML pages: blocks and charts for any page, and a run's report."""

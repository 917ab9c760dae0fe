"""Self-contained HTML pages: blocks and charts for any page, and the report of a run."""

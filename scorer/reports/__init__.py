"""Self-contained HTML reports: one layout, and plots that sit inside the page."""

"""The Hub: each page is one typed view, rendered as HTML, or as JSON under /api."""

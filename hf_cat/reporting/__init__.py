"""Reports: each is one HTML file, with no scripts and nothing to fetch."""

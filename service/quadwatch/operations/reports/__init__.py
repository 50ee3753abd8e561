"""Reports on a period: what paged, what stands, and what is not watched."""

"""Programs that the parts start as processes. Each imports only what its measurement needs."""

"""The final masks as a cohort in standard space: registrations, regions, maps and tables."""

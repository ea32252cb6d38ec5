"""Results, the report, frozen results and exports."""

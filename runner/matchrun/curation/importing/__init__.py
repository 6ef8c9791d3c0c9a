"""Making cases from a spreadsheet or from a saved meeting analysis."""

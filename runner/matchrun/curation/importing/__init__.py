"""Reading cases from a spreadsheet, a meeting analysis, a case file or the back end."""

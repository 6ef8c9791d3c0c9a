"""The baseline, the gates and the verdict. It is all data: `reports` puts it into words."""

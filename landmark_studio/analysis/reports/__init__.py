"""Tables and charts of any analysis, which terminal, window, CSV and HTML each show."""

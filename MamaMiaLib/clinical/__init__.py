"""Clinical data: one reader for CSV, XLSX and MAMA-MIA's patient JSON."""

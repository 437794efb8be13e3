"""FITS tables. astropy codes their cards and rows; the rest of the file is copied as it is."""
